"""The models that came from a card: checked, kept in the log's folder, and restorable."""

from pathlib import Path
from typing import TYPE_CHECKING

from leafscan.errors import InputError, ModelError
from leafscan.files import sync_folder, write_durably
from leafscan.records.log import Log
from leafscan.records.parcels import digest_of

if TYPE_CHECKING:
    from leafscan.predict.model import Model

MAX_BYTES = 200_000_000
# A green leaf in the ten bands of the RedEdge cameras.
_LEAF = {
    **{"r444": 0.045, "r475": 0.047, "r531": 0.1, "r560": 0.11, "r650": 0.052},
    **{"r668": 0.045, "r705": 0.14, "r717": 0.26, "r740": 0.44, "r842": 0.48},
}


def active_models(log: Log) -> list[Path]:
    return [log.folder / "models" / name for name in (log.state("models") or {}).values()]


def checked_model(content: bytes, stem: str) -> "Model":
    """The model, if it loads, suits a camera, gives a sane answer and beat the mean."""
    import numpy as np

    from leafscan.predict.model import Model

    model = Model(content, stem)
    info, remedy = model.info, "Train it again from the scanner's export."
    if isinstance(r2 := info.validation.get("r2"), float | int) and r2 <= 0:
        raise ModelError(f"{stem}.onnx predicts no better than the mean (R² {r2:.2f})", remedy)
    if not model.features:
        model.check(_LEAF)
        nearest = {float(name[1:]): value for name, value in _LEAF.items()}
        leaf = np.interp(model.source.wavelengths, list(nearest), list(nearest.values()))
        answer = model.run(leaf[None])
        low, high = info.target_range or (-1e9, 1e9)
        reach = 5 * (high - low)
        if not ((answer >= low - reach) & (answer <= high + reach)).all():
            raise ModelError(f"{stem}.onnx gives an absurd answer for a green leaf", remedy)
    return model


def role_of(model: "Model") -> str:
    """What a new model must share with an old one to take its place."""
    return f"{model.info.target} from {'features' if model.features else 'bands'}"


def install_models(log: Log, files: dict[str, tuple[str, bytes]]) -> None:
    """Make these, a file name and its bytes by role, active. Models of other roles stay."""
    active = dict(before := log.state("models") or {})
    for role, (name, content) in files.items():
        path = log.folder / "models" / digest_of(content) / name
        path.parent.mkdir(parents=True, exist_ok=True)
        write_durably(path, content)
        sync_folder(path.parent.parent)
        sync_folder(log.folder)
        active[role] = f"{path.parent.name}/{name}"
    if active != before:
        with log.transaction():
            log.set_state("previous_models", before)
            log.set_state("models", active)


def restore_models(log: Log) -> None:
    """Go back to the models before the last change. Doing it twice goes forward again."""
    _swap(log, "models")


def restore_plot_list(log: Log) -> None:
    _swap(log, "plot_list")


def _swap(log: Log, name: str) -> None:
    with log.transaction():
        current, previous = log.state(name), log.state(f"previous_{name}")
        if not current and not previous:
            what = name.replace("_", " ")
            raise InputError(f"This log has had no {what}", "There is nothing to go back to.")
        log.set_state(name, previous)
        log.set_state(f"previous_{name}", current)
