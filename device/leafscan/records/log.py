"""The log of scans, triggers and readings. Each method that writes is one synced transaction."""

import dataclasses
import math
import os
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import msgspec
from msgspec.structs import replace

from leafscan.errors import InputError
from leafscan.records.entries import (
    HIGHEST_SPAD,
    Place,
    Reading,
    SeriesCorrection,
    Trigger,
    TriggerState,
    day_of,
    now,
)
from leafscan.records.index import decode_reading, decode_scan, decode_trigger
from leafscan.records.lock import sole
from leafscan.records.plots import PlotList
from leafscan.records.redo import as_captured
from leafscan.records.selection import EVERYTHING, Selection
from leafscan.records.store import Store, to_json
from leafscan.results import Scan

_BATCH = 100


@dataclass(frozen=True)
class LoggedScan:
    number: int  # counts up in this log
    scan: Scan  # its last revision, uncorrected
    place: Place
    scanner: str


class Log:
    """Threads may share one, and other processes may write to the same folder meanwhile."""

    def __init__(self, folder: Path | str, create: bool = True) -> None:
        self.folder = Path(folder)
        self.store = Store(self.folder, create)
        self.scanner = self.store.scanner
        self._held = ExitStack()
        self._plot_lists: dict[str, PlotList | None] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.store.close()
        self._held.close()

    def transaction(self) -> AbstractContextManager[None]:
        """Make several writes one, with a single sync at its end."""
        return self.store.transaction()

    def claim(self, role: str = "daemon", wait: bool = False) -> None:
        """Be the only `role` on this log until it is closed or the process ends."""
        self._held.enter_context(sole(role, self.store, wait))

    # Triggers

    def add_trigger(self, **fields: Any) -> int:
        """Takes the fields of `Trigger`, and returns its id."""
        key = os.urandom(12).hex()
        with self.transaction():
            self.store.put("trigger", key, Trigger(**fields))
            return int(self.store.value("SELECT id FROM triggers WHERE key = ?", key))

    def update_trigger(self, id: int, state: TriggerState | None = None, **fields: Any) -> None:
        """Change fields of a trigger. `details` are added to those that it has."""
        with self.transaction():
            old = self.trigger(id)
            fields["details"] = old.details | fields.get("details", {})
            new = replace(old, id=0, state=state or old.state, **fields)
            self.store.put("trigger", self._key("trigger", id), new)

    def trigger(self, id: int) -> Trigger:
        return self._triggers("t.key = ?", self._key("trigger", id))[0]

    def waiting_triggers(self) -> list[Trigger]:
        return self._triggers("state = 'waiting' AND t.scanner = ? ORDER BY id", self.scanner)

    def count_waiting(self) -> int:
        sql = "SELECT count(*) FROM triggers WHERE state = 'waiting' AND scanner = ?"
        return int(self.store.value(sql, self.scanner))

    def triggers(self, first: int = 1) -> list[Trigger]:
        """This scanner's triggers in every state, from id `first` on."""
        return self._triggers("id >= ? AND t.scanner = ? ORDER BY id", first, self.scanner)

    def last_triggers(self, count: int = 1) -> list[Trigger]:
        """Newest first."""
        return self._triggers("t.scanner = ? ORDER BY id DESC LIMIT ?", self.scanner, count)

    def scans_of_trigger(self, id: int) -> list[str]:
        sql = "SELECT id FROM live_scans WHERE trigger_key = ? ORDER BY n"
        return [row[0] for row in self.store.query(sql, self._key("trigger", id))]

    def trigger_of_scan(self, scan_id: str) -> int | None:
        sql = "SELECT t.id FROM scans s JOIN triggers t ON t.key = trigger_key WHERE s.id = ?"
        id: int | None = self.store.value(sql, scan_id)
        return id

    def _triggers(self, where: str, *values: object) -> list[Trigger]:
        sql = f"SELECT id, body FROM triggers t JOIN entries ON seq = entry WHERE {where}"
        return [replace(decode_trigger(body), id=id) for id, body in self.store.query(sql, *values)]

    def _key(self, kind: str, id: int) -> str:
        key: str | None = self.store.value(f"SELECT key FROM {kind}s WHERE id = ?", id)
        if key is None:
            raise InputError(f"The log has no {kind} {id}", "Check the number.")
        return key

    # Scans

    def add_scan(
        self,
        scan: Scan,
        overlay_jpeg: bytes | None = None,
        *,
        trigger: int | None = None,
        **place: str | None,
    ) -> bool:
        """Log a scan or a new revision of it, and close its trigger. False if nothing is new.

        `place` may give plot, plant, series and crop, over those of the trigger. A scan with no
        series joins that of its day.
        """
        given: dict[str, Any] = {name: text for name, text in place.items() if text}
        with self.transaction():
            known = self.store.latest("place", scan.id, Place)
            before = self.store.latest("scan", scan.id, Scan)
            where = known or Place(series=day_of(scan.time))
            if trigger is not None:
                fired = self.trigger(trigger)
                if fired.state != "undone":
                    self.update_trigger(trigger, "done")
                if where.trigger_key is None:
                    names = ("plot", "plant", "series", "crop")
                    given = {n: getattr(fired, n) for n in names if getattr(fired, n)} | given
                    given["trigger_key"] = self._key("trigger", trigger)
                    given["fired"] = fired.time
                    given["undone"] = fired.state == "undone"
                else:
                    given = {}
            if before and known and known.trigger_key:
                scan = as_captured(scan, before)
            if "plot" in given and where.plot_list is None:
                given["plot_list"] = self.plot_list_key()
            self.store.put("place", scan.id, replace(where, **given))
            if before and scan.calibration == "none" and before.calibration != "none":
                return False  # read again without its panel, it must not hide its values
            if before and to_json(dataclasses.replace(scan, source=before.source)) == to_json(
                before
            ):
                return False
            return self.store.put("scan", scan.id, scan, overlay_jpeg)

    def place_scans(self, scan_ids: Iterable[str], **changes: Any) -> None:
        """Change fields of `Place`. An undone scan leaves exports, and its readings wait."""
        self.move_scans(dict.fromkeys(scan_ids, changes))

    def move_scans(self, changes: dict[str, dict[str, Any]]) -> None:
        """As `place_scans`, for each scan its own. Readings taken with it for its plot go along."""
        with self.transaction():
            followers = {}
            for scan_id, change in changes.items():
                old = self.store.latest("place", scan_id, Place)
                if old is None:
                    raise InputError(f"The log has no scan {scan_id!r}", "Check its id.")
                new = replace(old, **change)
                if new.plot and new.plot_list is None:
                    new = replace(new, plot_list=self.plot_list_key())
                self.store.put("place", scan_id, new)
                for r in self._readings("r.trigger_key = ? AND NOT undone", old.trigger_key):
                    if (r.plot or r.plant) and (r.plot, r.series) == (old.plot, old.series):
                        followers[r.id] = new
            for id, place in followers.items():
                self._change_reading(id, plot=place.plot, series=place.series)

    def scan(self, scan_id: str) -> LoggedScan | None:
        return next(self.scans(Selection(ids=(scan_id,))), None)

    def scans(self, selection: Selection = EVERYTHING, order: str = "n") -> Iterator[LoggedScan]:
        """In the order of logging, or of columns of the index. Holds no lock between batches."""
        where, values = selection.sql()
        numbers = self.store.column(
            f"SELECT n FROM live_scans WHERE {where} ORDER BY {order}", *values
        )
        for start in range(0, len(numbers), _BATCH):
            yield from self._scans(numbers[start : start + _BATCH].tolist())

    def find_scan(self, name: str) -> LoggedScan:
        """The scan that a person means by its id, by its number, or by `last`."""
        found = [logged] if (logged := self.scan(name)) else []
        if not found and name.isdecimal():
            found = self._scans([min(int(name), 2**62)])
        elif not found and name == "last":
            found = self.last_scans()
        if not found:
            raise InputError(f"The log has no scan {name!r}", "`leafscan export` lists the ids.")
        return found[0]

    def scan_number(self, scan_id: str) -> int:
        return int(self.store.value("SELECT n FROM scans WHERE id = ?", scan_id))

    def last_scans(self, count: int = 1) -> list[LoggedScan]:
        """Newest first."""
        sql = "SELECT n FROM live_scans ORDER BY n DESC LIMIT ?"
        return self._scans(self.store.column(sql, count).tolist())

    def count_scans(self, selection: Selection = EVERYTHING, having: str = "id") -> int:
        """`having` may be plot or plant, to count only the scans that have one."""
        where, values = selection.sql()
        where += f" AND {having} IS NOT NULL"
        return int(self.store.value(f"SELECT count(*) FROM live_scans WHERE {where}", *values))

    def overlay(self, scan_id: str) -> bytes | None:
        """The JPEG of the last revision, or of an earlier one with the same regions."""
        outlines = None
        for seq, body in self.store.query(
            "SELECT seq, body FROM entries WHERE kind = 'scan' AND key = ? "
            "ORDER BY version DESC, seq DESC",
            scan_id,
        ):
            boxes = [region.box for region in decode_scan(body).regions]
            outlines = boxes if outlines is None else outlines
            jpeg: bytes | None = self.store.value("SELECT jpeg FROM overlays WHERE entry = ?", seq)
            if jpeg and boxes == outlines:
                return jpeg
        return None

    def _scans(self, numbers: list[int]) -> list[LoggedScan]:
        rows = self.store.query(
            """SELECT n, body, series, crop, plot, plant, plot_list, trigger_key, fired,
                   (SELECT scanner FROM entries WHERE kind = 'scan' AND entries.key = s.id
                    ORDER BY version LIMIT 1)
               FROM json_each(?) wanted CROSS JOIN live_scans s ON n = wanted.value
               CROSS JOIN entries ON seq = entry""",
            to_json(numbers),
        )
        return [
            LoggedScan(
                n,
                decode_scan(body),
                Place(
                    series=series or "",
                    crop=crop,
                    plot=plot,
                    plant=plant,
                    plot_list=listed,
                    trigger_key=key,
                    fired=fired,
                ),
                scanner,
            )
            for n, body, series, crop, plot, plant, listed, key, fired, scanner in rows
        ]

    # Readings

    def add_reading(
        self, target: str, value: float, *, key: str | None = None, **fields: Any
    ) -> int:
        """Takes the fields of `Reading`, and returns its id. A known `key` is a new version."""
        if not math.isfinite(value):
            raise InputError(f"A reading cannot be {value}", "Give a number.")
        if target == "spad" and not 0 < value < HIGHEST_SPAD:
            raise InputError(f"A SPAD reading cannot be {value:g}", "Check the decimal point.")
        key = key or os.urandom(12).hex()
        fields.setdefault("time", now())
        with self.transaction():
            reading = Reading(target=target, value=float(value), **fields)
            if reading.trigger is not None:
                reading = replace(
                    reading,
                    series=reading.series or self.trigger(reading.trigger).series or "",
                    trigger_key=self._key("trigger", reading.trigger),
                    trigger=None,
                )
            self.store.put("reading", key, self._anchored(reading))
            return int(self.store.value("SELECT id FROM readings WHERE key = ?", key))

    def move_reading(self, id: int, by: str = "operator", **to: Any) -> None:
        """Give it to `scan` and `region`, to `plant` or to `plot`. With none of them, it waits."""
        nowhere = dict.fromkeys(("scan", "region", "plant", "plot"))
        with self.transaction():
            self._change_reading(id, anchor=True, by=by, **(nowhere | to))

    def undo_reading(self, id: int) -> None:
        self._change_reading(id, undone=True)

    def reading(self, id: int) -> Reading:
        return self._readings("r.key = ?", self._key("reading", id))[0]

    def readings(
        self, *, trigger: int | None = None, scan: str | None = None, unpaired: bool = False
    ) -> list[Reading]:
        """Those not undone, oldest first, each with the region that its leaf has now."""
        tests, values = ["NOT undone"], []
        if trigger is not None:
            tests.append("r.trigger_key = ?")
            values.append(self._key("trigger", trigger))
        if scan is not None:
            tests.append("scan = ?")
            values.append(scan)
        if unpaired:
            tests.append("plot IS NULL AND plant IS NULL AND region IS NULL")
        return self._readings(" AND ".join(tests) + " ORDER BY r.id", *values)

    def corrections(self, series: str) -> list[SeriesCorrection]:
        """The current fits: one for each target, model, crop and scale with enough pairs."""
        return self.store.latest("corrections", series, list[SeriesCorrection]) or []

    def _readings(self, where: str, *values: object) -> list[Reading]:
        rows = self.store.query(
            "SELECT r.id, body, region, series, t.id FROM readings r JOIN entries ON seq = r.entry "
            f"LEFT JOIN triggers t ON t.key = r.trigger_key WHERE {where}",
            *values,
        )
        return [
            replace(decode_reading(body), id=id, region=region, series=series, trigger=trigger)
            for id, body, region, series, trigger in rows
        ]

    def _change_reading(self, id: int, anchor: bool = False, **changes: Any) -> None:
        with self.transaction():
            key = self._key("reading", id)
            stored = self.store.latest("reading", key, Reading)
            assert stored
            changed = replace(stored, **changes)
            self.store.put("reading", key, self._anchored(changed) if anchor else changed)

    def _anchored(self, r: Reading) -> Reading:
        """Check what the reading belongs to, and note what finds that again."""
        if r.scan is None:
            sql = "SELECT series FROM live_scans WHERE trigger_key = ?"
            series = r.series or self.store.value(sql, r.trigger_key) or day_of(r.time)
            return replace(r, region=None, box=None, scale=None, series=series)
        logged = self.scan(r.scan)
        if logged is None:
            raise InputError(f"The log has no scan {r.scan!r}", "Check its id.")
        regions = logged.scan.regions
        matches = [region for region in regions if r.region in (None, region.number)]
        if len(matches) != 1:
            raise InputError(
                f"Scan {r.scan} has {len(regions)} regions, and "
                + (f"none is number {r.region}" if r.region is not None else "none was named"),
                "Give the number that the leaf has on the overlay.",
            )
        return replace(
            r,
            region=matches[0].number,
            box=matches[0].box,
            scale=logged.scan.scale,
            plant=None,
            plot=None,
            series=logged.place.series,
        )

    # Plot lists, and the scanner's own state

    def set_plot_list(self, plots: PlotList) -> None:
        with self.transaction():
            if (current := self.plot_list_key()) != plots.key:
                self.store.put("plots", plots.key, plots)
                self.set_state("previous_plot_list", current)
                self.set_state("plot_list", plots.key)

    def plot_list_key(self) -> str | None:
        """Of the current list. A log that only ever merged has the last that came in."""
        if self.store.latest("state", "plot_list", msgspec.Raw) is None:
            sql = "SELECT key FROM entries WHERE kind = 'plots' ORDER BY +seq DESC LIMIT 1"
            merged: str | None = self.store.value(sql)
            return merged
        key: str | None = self.state("plot_list")
        return key

    def plot_list(self, key: str | None = None) -> PlotList | None:
        """The list with this key, or the current one. The same list is the same object."""
        key = key or self.plot_list_key()
        if key and not self._plot_lists.get(key):
            self._plot_lists[key] = self.store.latest("plots", key, PlotList)
        return self._plot_lists[key] if key else None

    def set_state(self, name: str, value: object) -> None:
        """Keep anything that msgspec can write as JSON. State stays on this scanner."""
        self.store.put("state", name, value)

    def state(self, name: str, type: Any = Any) -> Any:
        """What was last set under `name`, as `type`, or None."""
        value = self.store.latest("state", name, object)
        return None if value is None else msgspec.convert(value, type)
