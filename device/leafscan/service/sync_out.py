"""What a sync copies to the card: log entries with their overlays, tables by day, raw frames.

The card itself says what it holds, so any card can be finished, or filled from the start.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path
from tempfile import TemporaryFile

import msgspec

from leafscan.errors import InputError
from leafscan.files import sync_folder
from leafscan.records import parcels
from leafscan.records.log import Log
from leafscan.records.parcels import DamagedError, Label, Name, fat_name
from leafscan.records.rows import leaf_rows
from leafscan.records.selection import DAY_SQL, Selection
from leafscan.records.table_writer import write_stream
from leafscan.service.sync_card import folder, read_file, write_verified

_RECHECK_BYTES = 8_000_000  # of the newest files: those that a card pulled too early damages


class _Tables(msgspec.Struct):
    """What the tables on the card were made from."""

    last: int = 0
    sizes: dict[str, int] = {}  # by day


def scanner_folder(log: Log, root: Path) -> tuple[Path, list[Name]]:
    """This log's folder and the sound parcels in it. A clone of the log gets its own."""
    for copy in count(1):
        home = folder(root, fat_name(log.scanner) + (f"-{copy}" if copy > 1 else ""))
        held = _sound_parcels(log, home)
        if held is not None:
            break
    assert held is not None
    return home, held


def _sound_parcels(log: Log, home: Path) -> list[Name] | None:
    """Damaged ones are removed. None if they come from another log."""
    shelf, sound, budget = folder(home, "log"), [], _RECHECK_BYTES
    unsound = []
    for file in sorted(os.scandir(shelf), key=lambda file: file.name, reverse=True):
        name = Name.parse(file.name)
        if name is None:
            unsound += [file.name] if file.name.endswith((".part", ".damaged")) else []
            continue
        try:
            if file.stat(follow_symlinks=False).st_size != name.size:
                raise DamagedError(file.name)
            if budget > 0:
                content = read_file(shelf / file.name, parcels.MAX_BYTES)
                label, _ = parcels.unpack(name, content, label_only=True)
                if label.last_uid != parcels.uid_at(log, name.last):
                    return None
                budget = _check_pictures(home, label, budget - name.size)
            sound.append(name)
        except DamagedError:
            unsound.append(file.name)
    for file_name in unsound:
        (shelf / file_name).unlink()
    return sound[::-1]


def _check_pictures(home: Path, label: Label, budget: int) -> int:
    for picture in reversed(label.pictures.values()):
        if budget <= 0:
            break
        path = home / "overlays" / fat_name(picture.folder) / Path(picture.name).name
        if not _holds(path, picture.digest):
            raise DamagedError(picture.name)
        budget -= max(path.stat().st_size, 32_000)
    return budget


def _holds(path: Path, digest: str) -> bool:
    try:
        return parcels.digest_of(read_file(path, parcels.MAX_BYTES)) == digest
    except InputError:
        return False


def _gaps(held: list[Name], last: int) -> Iterator[tuple[int, int]]:
    reached = 0
    for name in held:
        if name.first > reached + 1:
            yield reached + 1, min(name.first - 1, last)
        reached = max(reached, name.last)
    yield reached + 1, last


def copy_entries(log: Log, home: Path, held: list[Name], last: int) -> Iterator[parcels.Run]:
    """Yields each run once it is safe. Its parcel goes last, and so vouches for its overlays."""
    for gap in _gaps(held, last):
        for run in parcels.runs(log, *gap):
            name, label, content = parcels.pack(log, run)
            for entry, jpeg in run.entries:
                if jpeg:
                    picture = label.pictures[entry.uid]
                    path = folder(home, "overlays", picture.folder) / picture.name
                    if not _holds(path, picture.digest):
                        write_verified(path, jpeg)
            write_verified(home / "log" / str(name), content)
            yield run


def write_tables(log: Log, home: Path, last: int) -> None:
    """One CSV file a day, written again when its scans, readings or correction have changed."""
    shelf = folder(home, "results")
    made = _Tables()
    with suppress(InputError, msgspec.DecodeError):
        made = msgspec.json.decode(read_file(shelf / ".made-from", 1_000_000), type=_Tables)
    sizes = {f.name: f.stat(follow_symlinks=False).st_size for f in os.scandir(shelf)}
    days = {day for day, size in made.sizes.items() if sizes.get(f"{day}.csv") != size}
    if made.last == last and not days:
        return
    for day in sorted(days | _changed_days(log, made.last if made.last <= last else 0)):
        path = shelf / f"{fat_name(day)}.csv"
        with TemporaryFile() as table:
            write_stream(table, leaf_rows(log, Selection(days=(day,))), "csv")
            made.sizes[day] = table.tell()
            table.seek(0)
            write_verified(path, table)
    write_verified(shelf / ".made-from", msgspec.json.encode(_Tables(last, made.sizes)))


def _changed_days(log: Log, after: int) -> set[str]:
    rows = log.store.query(
        f"""WITH new AS (SELECT kind, key FROM entries WHERE seq > ?),
                read AS (SELECT body FROM entries WHERE kind = 'reading'
                         AND key IN (SELECT key FROM new WHERE kind = 'reading'))
            SELECT DISTINCT {DAY_SQL} FROM scans WHERE entry IS NOT NULL AND (
                id IN (SELECT key FROM new WHERE kind IN ('scan', 'place'))
                OR id IN (SELECT json_extract(body, '$.scan') FROM read)
                OR (series, plot) IN (SELECT json_extract(body, '$.series'),
                                             json_extract(body, '$.plot') FROM read)
                OR plant IN (SELECT json_extract(body, '$.plant') FROM read)
                OR plot_list IS NULL AND plot IS NOT NULL AND 'plots' IN (SELECT kind FROM new)
                OR series IN (SELECT key FROM new WHERE kind = 'corrections'))""",
        after,
    )
    return {day for (day,) in rows}


def copy_frames(log: Log, home: Path) -> Iterator[str]:
    """Yields each capture copied. Its folder takes its name once all its files are whole."""
    kept = log.folder / "frames"
    shelf = folder(home, "frames")
    there = {file.name for file in os.scandir(shelf)}
    for name in there:
        if name.startswith(".") and name.endswith(".part") and not (shelf / name).is_symlink():
            shutil.rmtree(shelf / name, ignore_errors=True)
    for source in sorted(kept.glob("[!.]*/")):
        name = fat_name(source.name)
        if name in there:
            continue
        part = folder(shelf, f".{name}.part")
        try:
            if _copy_capture(source, part):
                part.rename(shelf / name)
                sync_folder(shelf)
                yield name
        finally:
            shutil.rmtree(part, ignore_errors=True)


def _copy_capture(source: Path, part: Path) -> bool:
    """False if the daemon pruned it meanwhile."""
    try:
        files = {path: path.read_bytes() for path in sorted(source.iterdir())}
    except FileNotFoundError:
        return False
    sums = []
    for path, content in files.items():
        name = fat_name(path.stem) + path.suffix
        sums.append(f"{write_verified(part / name, content)}  {name}\n")
    write_verified(part / "SHA256SUMS", "".join(sums).encode())
    return bool(files) and source.is_dir()
