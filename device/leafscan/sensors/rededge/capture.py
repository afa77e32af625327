"""The band files of one exposure, gathered and checked against each other."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from leafscan.errors import InputError
from leafscan.sensors.rededge.tags import BandFile, read_band

CAMERA_NAME = re.compile(r"IMG_\d{4,}_\d{1,2}\.tiff?", re.IGNORECASE)
_BAND_NUMBER = re.compile(r"(.*)_\d{1,2}")
GREEN_NM, RED_EDGE_NM = 560, 717


@dataclass(frozen=True)
class Capture:
    bands: tuple[BandFile, ...]  # by rising wavelength, without a panchromatic band

    def index(self, wavelength_nm: float) -> int:
        gaps = [abs(wavelength - wavelength_nm) for wavelength in self.wavelengths]
        return gaps.index(min(gaps))

    @property
    def first(self) -> BandFile:
        return min(self.bands, key=lambda band: band.rig_index)

    @property
    def wavelengths(self) -> tuple[float, ...]:
        return tuple(band.wavelength_nm for band in self.bands)

    @property
    def id(self) -> str:
        return self.first.capture_id

    @property
    def time(self) -> datetime | None:
        return self.first.time

    @property
    def clock_s(self) -> float | None:
        """The camera's own clock, set or not: good for the gaps between its captures."""
        return self.first.clock.timestamp() if self.first.clock else None

    @property
    def serial(self) -> str:
        return self.first.serial


def capture_name(path: Path) -> Path:
    """`a/IMG_0007` for `a/IMG_0007_3.tif`: what the files of one capture share."""
    match = _BAND_NUMBER.fullmatch(path.stem)
    return path.with_name(match[1] if match and match[1].strip(".") else path.stem)


def _natural(path: Path) -> list[str]:
    return [re.sub(r"\d+", lambda digits: digits[0].zfill(12), part) for part in path.parts]


def find_captures(files: Iterable[Path]) -> list[list[Path]]:
    """Group band files by name, in the camera's own order, which no clock can upset."""
    groups: dict[Path, list[Path]] = {}
    for path in files:
        groups.setdefault(capture_name(path), []).append(path)
    return [sorted(groups[name], key=_natural) for name in sorted(groups, key=_natural)]


def files_of_capture(path: Path) -> list[Path]:
    """All band files of the capture that `path` is one of, or of a folder's only capture."""
    folder = path if path.is_dir() else path.parent
    tiffs = (p for p in folder.glob("[!.]*") if p.suffix.lower() in (".tif", ".tiff"))
    groups = find_captures(
        p for p in tiffs if folder == path or capture_name(p) == capture_name(path)
    )
    if len(groups) != 1:
        raise InputError(f"{path} is not one RedEdge capture", "Name one of its band files.")
    return groups[0]


def read_capture(files: Sequence[Path]) -> Capture:
    """Read the headers of one capture's files."""
    bands = [read_band(path) for path in files]
    name = capture_name(files[0])
    ids = [band.capture_id for band in bands]
    if strangers := [b.path.name for b in bands if b.capture_id != max(ids, key=ids.count)]:
        raise InputError(
            f"{name} mixes bands of two captures: {', '.join(strangers)} belongs to another",
            "File names repeat from one SET folder to the next: copy the folders as they are.",
        )
    # The sixth band of a RedEdge-P is panchromatic, and larger.
    size = min(bands, key=lambda band: band.rig_index).lens.size
    bands = [band for band in bands if band.lens.size == size]
    present = [band.rig_index for band in bands]
    expected = range(10 if max(present) > 5 or len(present) > 5 else 5)
    if len(set(present)) < len(present):
        raise InputError(f"{name} has one band twice", "Copy the capture from the card again.")
    if missing := [str(index + 1) for index in expected if index not in present]:
        raise InputError(
            f"{name} is missing band {', '.join(missing)}",
            "Copy all files of the capture into one folder, under the camera's names.",
        )
    return Capture(tuple(sorted(bands, key=lambda band: band.wavelength_nm)))
