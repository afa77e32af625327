"""What a sync takes from the card: models and a plot list, each checked first."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from leafscan.errors import InputError, LeafscanError
from leafscan.records import plot_reader
from leafscan.records.log import Log
from leafscan.records.parcels import digest_of
from leafscan.service import sync_models
from leafscan.service.sync_card import Settings, files_in, read_file

PLOT_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xls")

Line = tuple[bool, str]  # whether it went well, and words for the operator


def take_in(log: Log, root: Path, settings: Settings) -> Iterator[Line]:
    """A file is taken once from each card, so an old card does not undo a newer one's change."""

    def mark(path: Path, content: bytes) -> str:
        given = settings.models_given if path.parent.name == "models" else settings.plots_given
        return f"{given} {digest_of(content)}"

    state = f"taken from {settings.id}"
    before, taken = log.state(state) or [], []
    fresh: dict[str, list[tuple[Path, bytes]]] = defaultdict(list)
    plots = None
    for path in (*files_in(root / "models", [".onnx"]), *files_in(root / "plots", PLOT_SUFFIXES)):
        is_model = path.parent.name == "models"
        try:
            content = read_file(
                path, sync_models.MAX_BYTES if is_model else plot_reader.LIMITS.bytes
            )
            if mark(path, content) in before:
                taken.append(mark(path, content))
            elif is_model:
                model = sync_models.checked_model(content, path.stem)
                fresh[f"the model for {sync_models.role_of(model)}"].append((path, content))
            else:
                plots = plot_reader.read_plot_list(path, settings.plot_id_column)
                fresh["the plot list"].append((path, content))
        except LeafscanError as error:
            yield False, f"{_shown(path)} was refused, and what was in use stays. {error}"
    chosen = {}
    for role, files in fresh.items():
        if len(files) == 1:
            chosen[role] = (_shown(files[0][0]), files[0][1])
            taken.append(mark(*files[0]))
        else:
            names = " and ".join(_shown(path) for path, _ in files)
            yield False, str(InputError(f"{names} could each be {role}", "Leave one on the card."))
    with log.transaction():
        if plots and "the plot list" in chosen:
            log.set_plot_list(plots)
        sync_models.install_models(log, {r: f for r, f in chosen.items() if r != "the plot list"})
        log.set_state(state, sorted(taken))
    for role, (name, _) in chosen.items():
        yield True, f"{name} is now {role}."


def _shown(path: Path) -> str:
    return path.name.encode(errors="replace").decode()
