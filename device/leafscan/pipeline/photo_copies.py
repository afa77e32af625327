"""Telling a folder's photos from the copies that phones and galleries leave beside them."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

RAW_SUFFIXES = (".arw", ".cr2", ".cr3", ".dng", ".jxl", ".nef", ".orf", ".raf", ".rw2")
_OFTEN_CONVERTED = (".avif", ".heic", ".heif", ".hif", ".webp")
_THUMBNAIL = re.compile(r"(^|[-_. ])thumb(nail)?s?($|[-_. ])", re.IGNORECASE)


def copies(photos: Sequence[Path]) -> set[Path]:
    """Thumbnails of these photos, and the HEIC or the like of a shot that is also here as JPEG."""
    shots: dict[Path, list[Path]] = defaultdict(list)
    for path in photos:
        shots[path.with_suffix("")].append(path)

    def is_copy(path: Path) -> bool:
        folder = path.parent.parent if _THUMBNAIL.fullmatch(path.parent.name) else path.parent
        original = folder / _THUMBNAIL.sub("", path.stem)
        if original != path.with_suffix(""):
            return original in shots
        return path.suffix.lower() in _OFTEN_CONVERTED and any(
            other.suffix.lower() not in _OFTEN_CONVERTED and _time(other) in (None, _time(path))
            for other in shots[original]
        )

    return set(filter(is_copy, photos))


def _time(photo: Path) -> str | None:
    from leafscan.sensors.photo import read_tags  # a scan without photos need not load Pillow

    return read_tags(photo).time


def only_raw(files: Sequence[Path], photos: Sequence[Path]) -> list[Path]:
    """The shots that were saved in no form that is read. A Pixel adds to a name after a dot."""
    read = {(path.parent, path.name.partition(".")[0]) for path in photos}
    raw = (path for path in files if path.suffix.lower() in RAW_SUFFIXES)
    return [path for path in raw if (path.parent, path.name.partition(".")[0]) not in read]
