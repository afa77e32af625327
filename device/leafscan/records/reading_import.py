"""Readings that a person typed or wrote in a table, and what each one belongs to."""

import hashlib
import math
import re
from collections import Counter
from contextlib import suppress
from datetime import UTC, date, datetime
from functools import cached_property, lru_cache
from pathlib import PurePath
from typing import Any

from leafscan.errors import InputError
from leafscan.records.entries import Reading
from leafscan.records.index import same_leaf
from leafscan.records.log import Log, LoggedScan
from leafscan.records.selection import DAY_SQL, UNDATED
from leafscan.records.store import to_json
from leafscan.records.table import Table, column_key

_KEY_COLUMNS = {
    "scan": ("scan", "scan_id"),
    "source": ("source", "file", "image"),
    "region": ("region", "leaf"),
    "outline": ("outline",),
    "plot": ("plot", "plot_id"),
    "plant": ("plant", "plant_id"),
    "series": ("series",),
    "day": ("day", "date"),
}
_DAY_FORMATS = (
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d", "%Y年%m月%d日", "%d.%m.%Y"),
    *("%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y"),
    *("%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%B %d, %Y"),
)
_SHOWN_FAULTS = 8


@lru_cache(1024)
def _possible_days(text: str) -> list[str]:
    days = set()
    for form in _DAY_FORMATS:
        with suppress(ValueError):
            days.add(datetime.strptime(re.sub(r"[ T]\d\d?:.*", "", text), form).date().isoformat())
    return sorted(days)


def parse_day(text: str) -> str:
    """Any spelling that can mean only one day. A spreadsheet saves dates in its own."""
    if text in ("today", UNDATED):
        return date.today().isoformat() if text == "today" else text
    if len(days := _possible_days(text)) != 1:
        cause = f"may be {' or '.join(days)}" if days else "cannot be read"
        raise InputError(f"The day {text!r} {cause}", "Write it as 2026-06-15.")
    return days[0]


class Owners:
    """Turns the names that a person gives into the fields of a `Reading`."""

    def __init__(self, log: Log) -> None:
        self._log = log

    def find(self, **names: str | None) -> dict[str, Any]:
        """Takes scan or source with region, or else plot or plant with series or day."""
        scan, source, plot, plant = map(names.get, ("scan", "source", "plot", "plant"))
        if scan or source:
            logged = self._log.find_scan(scan or self._scan_of_file(source or ""))
            region = self._region(logged, names.get("region"), names.get("outline"))
            return {"scan": logged.scan.id, "region": region, "time": logged.scan.time}
        if plot or plant:
            return self._visit(plot or None, plant or None, names.get("series"), names.get("day"))
        raise InputError("No scan, plant or plot is named", "Say what the reading belongs to.")

    def _region(self, logged: LoggedScan, text: str | None, outline: str | None) -> int | None:
        if not text:
            return None
        if not re.fullmatch(r"\d{1,6}(?:[.,]0*)?", text):
            raise InputError(f"{text!r} is not a leaf's number", "Take it from the overlay.")
        number = int(float(text.replace(",", ".")))
        try:
            left, top, right, bottom = map(float, (outline or "").split())
        except ValueError:
            return number
        box, scale = (left, top, right, bottom), logged.scan.scale
        found = same_leaf(
            Reading(target="", value=0, region=number, box=box, scale=scale), logged.scan
        )
        if found is None:
            raise InputError(
                f"Scan {logged.scan.id} was redone, and its leaf {number} is no longer clear",
                "Enter the number from the new overlay, and empty the cell under `outline`.",
            )
        return found

    def _visit(
        self, plot: str | None, plant: str | None, series: str | None, day: str | None
    ) -> dict[str, Any]:
        wanted = {"plot": plot, "plant": plant, "series": series, DAY_SQL: day and parse_day(day)}
        wanted = {column: value for column, value in wanted.items() if value}
        visits = self._log.store.query(
            f"SELECT series, {DAY_SQL} AS day, plot, avg(epoch) FROM live_scans "
            f"WHERE {' = ? AND '.join(wanted)} = ? GROUP BY series, day, plot",
            *wanted.values(),
        )
        what = f"plant {plant!r}" if plant else f"plot {plot!r}"
        if not visits:
            raise InputError(f"The log has no such scan of {what}", "Check its name and day.")
        if len(visits) > 1:
            listed = "; ".join(f"{d}, series {s!r}, plot {p!r}" for s, d, p, _ in visits[:4])
            raise InputError(
                f"The log has {len(visits)} visits to {what} ({listed})",
                "Say which by its day, series or plot.",
            )
        series, _, plot, epoch = visits[0]
        time = epoch and datetime.fromtimestamp(epoch, UTC).isoformat(timespec="seconds")
        return {"plot": plot, "plant": plant, "series": series, "time": time}

    def _scan_of_file(self, name: str) -> str:
        scans = self._files.get(name) or self._files.get(PurePath(name).stem.casefold(), set())
        if len(scans) != 1:
            raise InputError(f"{len(scans)} scans come from a file {name!r}", "Give the scan's id.")
        return next(iter(scans))

    @cached_property
    def _files(self) -> dict[str, set[str]]:
        files: dict[str, set[str]] = {}
        for id, source in self._log.store.query(
            "SELECT id, json_extract(body, '$.source') FROM live_scans JOIN entries ON seq = entry"
        ):
            stem = PurePath(source).stem.casefold()
            for name in (source, stem, re.sub(r"^(img_\d+)_\d+$", r"\1", stem)):
                files.setdefault(name, set()).add(id)
        return files


def import_readings(log: Log, table: Table, target: str, **defaults: str | None) -> Counter[str]:
    """All rows or none. A cell that was imported before is not added again, but may be changed.

    Returns how many readings were added, changed and known, and how many rows were exported ones.
    """
    if trait := table.find("trait"):  # one observation a row, as Field Book writes them
        table = table.where([column_key(t) == column_key(target) for t in table.texts(trait)])
        if not table:
            raise InputError(f"{table.name} has no {trait} {target!r}", "Name it with --target.")
    columns = _value_columns(table, target)
    values = [table.floats(name) for name in columns]
    # An export shows means of logged readings, and a plot's on each of its leaves.
    exported = table.find(f"{target}_readings") if table.find(target) in columns else None
    keys = {name: found for name, names in _KEY_COLUMNS.items() if (found := table.find(*names))}
    owners, faults = Owners(log), []
    repeats: Counter[str] = Counter()
    tally: Counter[str] = Counter()
    with log.transaction():
        for index, (cells, *numbers) in enumerate(zip(table.records(), *values, strict=True)):
            if all(map(math.isnan, numbers)):
                continue
            if exported and cells[exported]:
                tally["exported"] += 1
                continue
            names = defaults | {name: cells[found] for name, found in keys.items() if cells[found]}
            try:
                owner = owners.find(**names)
                # The leaf as the table names it, which stays the same when its scan is redone.
                leaf = [owner.get("scan"), names.get("outline"), names.get("region")]
                visit = [owner.get(name) for name in ("plot", "plant", "series")]
                what = to_json([target, leaf, visit, (owner["time"] or "")[:10]])
                for value in numbers:
                    repeats[what] += 1
                    key = hashlib.sha256(f"{what}{repeats[what]}".encode()).hexdigest()[:24]
                    if not math.isnan(value):
                        tally[_put(log, key, target, value, table.name, owner)] += 1
            except InputError as error:
                faults.append(f"{table.place(index)}: {error}")
        if faults:
            more = [f"... and {len(faults) - _SHOWN_FAULTS} more"] if faults[_SHOWN_FAULTS:] else []
            raise InputError("\n".join([*faults[:_SHOWN_FAULTS], *more]), "Nothing was imported.")
    return tally


def _value_columns(table: Table, target: str) -> list[str]:
    """Beside `spad`, a column `reading` counts repeats. Beside `spad_1`, `spad` is their mean."""
    for stem in (column_key(target), "value", "reading"):
        pattern = re.compile(rf"{re.escape(stem)}(?:_?\d\d?)?")
        if found := [name for name in table.columns if pattern.fullmatch(column_key(name))]:
            mean = table.find(f"{stem}_1", f"{stem}1") and table.find(stem)
            return [name for name in found if name != mean]
    return [table.column(target)]


def _put(log: Log, key: str, target: str, value: float, name: str, owner: dict[str, Any]) -> str:
    known = log.store.latest("reading", key, Reading)
    if known and known.value == value:
        return "known"
    log.add_reading(target, value, key=key, source=name, by="table", **owner)
    return "changed" if known else "added"
