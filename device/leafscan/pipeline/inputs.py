"""From the paths that a user names to jobs, each by the kind of input that reads it."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path

from leafscan.errors import InputError
from leafscan.pipeline.jobs import Failure, Job, Options
from leafscan.pipeline.outputs import OVERLAY_ENDING
from leafscan.pipeline.photo_copies import copies, only_raw
from leafscan.sensors.rededge.capture import CAMERA_NAME, capture_name, files_of_capture
from leafscan.sensors.rededge.tags import is_band_file
from leafscan.sensors.spectrometer import is_numbered_asd

CAPTURES = "panel_search"
_OTHER_KINDS = ("photo", "cube", "spectrum")
_SYSTEM_FOLDERS = {"__MACOSX", "$RECYCLE.BIN", "System Volume Information", "@eaDir"}
_CARD_LOGS = {"diag.dat", "paramlog.dat"}
_WHAT_IS_READ = (
    "leafscan scans RedEdge TIFFs, JPEG, HEIC, PNG and TIFF photos, ENVI cubes, and ASD, SIG and "
    "SED spectra. For a table, use `leafscan predict`."
)


@dataclass(frozen=True)
class Inputs:
    files: dict[str, list[Path]]  # by kind
    failures: list[Failure]

    def plan(self, options: Options) -> Iterator[Job | Failure]:
        yield from self.failures
        for kind, files in self.files.items():
            own = options
            if options.panel and options.panel.is_file() and _kind_of(options.panel) != kind:
                own = replace(options, panel=None) if _kind_of(options.panel) in self.files else own
            yield from import_module(f"leafscan.pipeline.{kind}").plan(files, own)

    def names(self) -> dict[Path, str]:
        """For each file, a name for what is written about its input: no two inputs share one."""
        inputs = {
            path: capture_name(path) if kind == CAPTURES else path
            for kind, files in self.files.items()
            for path in files
        }
        captures = {inputs[path] for path in self.files.get(CAPTURES, ())}
        cubes = set(self.files.get("cube", ()))
        names = {}
        for path in inputs.values():
            if path not in cubes or path.suffix.lower() == ".hdr":
                names[path] = path.name if path in captures else path.stem
        for depth in range(1, max((len(path.absolute().parts) for path in names), default=0) + 1):
            counts = Counter(name.casefold() for name in names.values())
            for path in [path for path, name in names.items() if counts[name.casefold()] > 1]:
                folders = path.absolute().parts[1:-1][-depth:]
                stem = path.name if path in captures or depth > 4 else path.stem
                names[path] = "_".join([*folders, stem.replace(".", "_")])
        return {path: names.get(source, path.stem) for path, source in inputs.items()}

    def count(self) -> int:
        return len(set(self.names().values())) + len(self.failures)


def _kind_of(path: Path) -> str | None:
    suffix = path.suffix.lower()
    if suffix in (".tif", ".tiff") and (CAMERA_NAME.fullmatch(path.name) or is_band_file(path)):
        return CAPTURES
    if path.name.lower() in _CARD_LOGS or path.name.endswith(OVERLAY_ENDING):
        return None
    if is_numbered_asd(path):
        return "spectrum"
    kinds = (k for k in _OTHER_KINDS if suffix in import_module(f"leafscan.pipeline.{k}").SUFFIXES)
    return next(kinds, None)


def _walk(folder: Path, skipped: set[Path]) -> Iterator[Path]:
    """Every visible file, following each linked folder once."""
    real = folder.resolve()
    skipped.add(real)
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if entry.name.startswith(".") or entry.name in _SYSTEM_FOLDERS:
            continue
        path = folder / entry.name
        if entry.is_dir() and path.resolve() not in skipped and os.access(path, os.R_OK):
            yield from _walk(path, skipped)
        elif entry.is_file() and real / entry.name not in skipped:
            yield path


def find_inputs(paths: Sequence[Path], left_out: Sequence[Path | None] = ()) -> Inputs:
    """Search folders recursively, except for hidden files and the files and folders `left_out`."""
    skipped = {path.resolve() for path in left_out if path}
    files: dict[str, dict[Path, None]] = {}
    failures = []
    for path in (path for path in paths if not path.name.startswith("._")):
        found = list(_walk(path, set(skipped))) if path.is_dir() else [path] * path.is_file()
        kinds = [(file, kind) for file in found if (kind := _kind_of(file))]
        photos = [file for file, kind in kinds if kind == "photo"]
        spare = copies(photos)
        for file, kind in (pair for pair in kinds if pair[0] not in spare):
            whole = files_of_capture(file) if kind == CAPTURES and file == path else [file]
            files.setdefault(kind, {}).update(dict.fromkeys(whole))
        if not path.exists():
            failures.append(Failure(path, InputError(f"{path} does not exist", "Check the name.")))
        elif not kinds:
            remedy = _WHAT_IS_READ
            if any(file.suffix.lower() == ".dng" for file in found):
                remedy = "DNG is not read: set the camera to save 16-bit TIFF."
            failures.append(Failure(path, InputError(f"{path} holds nothing to scan", remedy)))
        elif photos:
            unread = InputError("This format is not read", "Export it as a JPEG or a TIFF.")
            failures += [Failure(file, unread) for file in only_raw(found, photos)]
    return Inputs({kind: list(found) for kind, found in files.items()}, failures)
