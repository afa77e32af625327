"""Merging cards, copies of cards and other logs into one log."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from leafscan.errors import InputError, StorageError
from leafscan.records import parcels
from leafscan.records.entries import Entry
from leafscan.records.log import Log
from leafscan.records.parcels import DamagedError, Name, fat_name
from leafscan.records.plots import PlotList
from leafscan.records.store import FILE_NAME


@dataclass
class Merged:
    added: Counter[str] = field(default_factory=Counter)  # entries by kind
    missing_pictures: int = 0
    problems: list[str] = field(default_factory=list)


def find_sources(path: Path) -> list[Path]:
    """The parcels and logs at or under `path`."""
    found = [path] if path.is_file() and _is_source(path.name) else []
    for folder, folders, files in os.walk(path):
        folders[:] = sorted(f for f in folders if f not in ("overlays", "frames") and f[0] != ".")
        found += [Path(folder, name) for name in sorted(files) if _is_source(name)]
    if not found:
        raise InputError(
            f"{path} holds no results of a scanner",
            "Name a card that was synced, a copy of one, or the folder of a log.",
        )
    return found


def _is_source(name: str) -> bool:
    return name == FILE_NAME or Name.parse(name) is not None


def merge(log: Log, sources: Iterable[Path]) -> Merged:
    """Each parcel is one transaction, and a bad one costs only itself."""
    merged = Merged()
    reached: dict[Path, int] = {}
    for path in sources:
        try:
            if name := Name.parse(path.name):
                if name.first > (end := reached.get(path.parent, 0)) + 1:
                    merged.problems.append(
                        f"{path.parent} lacks entries {end + 1} to {name.first - 1}. "
                        "The next sync of this card writes them again."
                    )
                reached[path.parent] = max(end, name.last)
                _merge_parcel(log, path, name, merged)
            elif not path.samefile(log.store.path):
                for run in _runs_of_log(path.parent):
                    _add(log, run.entries, merged)
        except DamagedError as error:
            merged.problems.append(f"{path.parent}: {error}")
            with suppress(OSError):  # the scanner then sees the gap
                path.rename(path.with_name(f"{path.name}.damaged"))
        except InputError as error:
            merged.problems.append(f"{path.parent}: {error}")
    return merged


def _runs_of_log(folder: Path) -> Iterator[parcels.Run]:
    try:
        with Log(folder, create=False) as other:
            yield from parcels.runs(other, 1, parcels.last_shared(other))
    except StorageError as error:  # a fault of this source, not of the log that is merged into
        raise InputError(error.cause, error.remedy) from error


def _read(path: Path) -> bytes | None:
    try:
        usable = path.is_file() and path.stat().st_size <= parcels.MAX_BYTES
        return path.read_bytes() if usable else None
    except OSError:
        return None


def _merge_parcel(log: Log, path: Path, name: Name, merged: Merged) -> None:
    if log.state(f"merged {name.digest}"):
        return
    if (content := _read(path)) is None:
        raise InputError(f"Cannot read {name}", "Put the card in again.")
    label, entries = parcels.unpack(name, content)
    missing, damaged = [], []

    def with_pictures() -> Iterator[tuple[Entry, bytes | None]]:
        for entry in entries:
            jpeg = None
            if picture := label.pictures.get(entry.uid):
                folder = path.parent.parent / "overlays" / fat_name(picture.folder)
                jpeg = _read(folder / f"{fat_name(picture.name.removesuffix('.jpg'))}.jpg")
                if jpeg is None:
                    missing.append(picture.name)
                elif parcels.digest_of(jpeg) != picture.digest:
                    damaged.append(picture.name)
                    jpeg = None
            yield entry, jpeg

    with log.transaction():
        _add(log, with_pictures(), merged)
        if not missing and not damaged:
            log.set_state(f"merged {name.digest}", True)
    merged.missing_pictures += len(missing)
    if damaged:
        raise DamagedError(
            f"{len(damaged)} overlays are damaged, such as {damaged[0]}",
            "Their scans were merged, and the next sync of this card writes them again.",
        )


def _add(log: Log, entries: Iterable[tuple[Entry, bytes | None]], merged: Merged) -> None:
    added: Counter[str] = Counter()
    try:
        with log.transaction():
            for entry, jpeg in entries:
                if entry.kind == "plots":
                    msgspec.json.decode(entry.body, type=PlotList)
                if entry.kind in parcels.SHARED_KINDS and log.store.add(entry, jpeg):
                    added[entry.kind] += entry.version == 1
    except (msgspec.DecodeError, OverflowError) as error:
        raise InputError(f"An entry cannot be read ({error})", "Update leafscan.") from error
    merged.added += added
