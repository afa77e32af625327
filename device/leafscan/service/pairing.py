"""Which leaf a reading belongs to. Scan first, then read:

- a leaf or plot chosen on the page takes every reading;
- with the canopy as the region, a reading goes to the current plot;
- a scan of one leaf takes every reading until the next scan;
- a tray takes them in the order of its numbers, but only while their count is exactly right.

Anything else waits, unpaired.
"""

import time
from typing import Any, Literal

from leafscan.errors import InputError
from leafscan.records.entries import Reading
from leafscan.records.log import Log
from leafscan.service.config import Config

OPEN_S = 600  # after this long with no reading, nobody is still at that tray
BY_ORDER, CHOSEN, MOVED = "order", "operator", "moved"
Choice = int | Literal["plot"] | None


def leaves_of(log: Log, trigger: int) -> tuple[str | None, list[int]]:
    """The trigger's scan, if it has one yet, and the numbers of its leaves."""
    for scan_id in log.scans_of_trigger(trigger):
        if logged := log.scan(scan_id):
            regions = logged.scan.regions if logged.scan.scale == "leaf" else ()
            return scan_id, [region.number for region in regions]
    return None, []


def settle(log: Log, trigger: int) -> None:
    """Pair or unpair the readings that go by order. It reads only the log, so any process can."""
    with log.transaction():
        # One that was moved by hand keeps its turn, so that moving it shifts no other.
        readings = [r for r in log.readings(trigger=trigger) if r.by in (BY_ORDER, MOVED)]
        if not readings:
            return
        details = log.trigger(trigger).details
        scan_id, leaves = leaves_of(log, trigger)
        each = len(readings) if len(leaves) == 1 else details.get("per_leaf", 1)
        turns = [
            leaf for leaf in leaves if leaf not in details.get("skipped", ()) for _ in range(each)
        ]
        for turn, reading in enumerate(readings):
            leaf = turns[turn] if len(turns) == len(readings) else None
            if reading.by == BY_ORDER and reading.region != leaf:
                log.move_reading(reading.id, BY_ORDER, scan=scan_id if leaf else None, region=leaf)


class Pairing:
    """The tray is the trigger whose leaves are being read now."""

    def __init__(self, log: Log, config: Config, boot: str) -> None:
        self._log = log
        self._config = config
        self.choice: Choice = None
        self._tray, self._used_s = None, 0.0
        for last in log.last_triggers(2):
            if "beside" not in last.details:
                if last.boot_id == boot and last.state in ("waiting", "done"):
                    self._tray, self._used_s = last.id, last.monotonic_s or 0.0
                break

    @property
    def tray(self) -> int | None:
        return self._tray if time.monotonic() - self._used_s < OPEN_S else None

    def open(self, trigger: int | None) -> None:
        self._tray, self._used_s, self.choice = trigger, time.monotonic(), None

    def is_read(self) -> bool:
        """Whether the next clamp is on a new leaf."""
        done = len(self._log.readings(trigger=self.tray)) if self.tray else None
        return done is None or done >= self._config.readings.per_leaf

    def choose(self, scan_id: str, choice: Choice) -> None:
        """The page names the scan that it shows, which may no longer be the last."""
        trigger = self._log.trigger_of_scan(scan_id)
        if isinstance(choice, int) and not (trigger and choice in leaves_of(self._log, trigger)[1]):
            raise InputError(f"That scan has no leaf {choice}")
        self.open(trigger)
        self.choice = choice

    def skip(self) -> None:
        """Take the chosen leaf out of the order, or put it back."""
        if not (self.tray and isinstance(self.choice, int)):
            raise InputError("Choose the leaf that has no reading")
        with self._log.transaction():
            skipped = {self.choice} ^ set(self._log.trigger(self.tray).details.get("skipped", ()))
            self._log.update_trigger(self.tray, details={"skipped": sorted(skipped)})
            settle(self._log, self.tray)
        self.choice = None

    def add(self, value: float, plot: str | None, **fields: Any) -> Reading:
        log, tray = self._log, self.tray
        choice = self.choice if tray or self.choice == "plot" else None
        fields |= {"trigger": tray, "series": self._config.series or "", "by": BY_ORDER}
        if tray and isinstance(choice, int):
            fields |= {"by": CHOSEN, "scan": leaves_of(log, tray)[0], "region": choice}
        elif choice == "plot" or self._config.regions == "canopy":
            # A reading follows its trigger's scan to another plot, so it names only its own.
            same = tray and log.trigger(tray).plot == plot
            fields |= {"by": CHOSEN, "plot": plot, "trigger": tray if same else None}
        with log.transaction():
            reading = log.add_reading(self._config.readings.target, value, **fields)
            if tray:
                settle(log, tray)
                self._used_s = time.monotonic()
        return log.reading(reading)

    def move(self, reading: int, scan_id: str, leaf: int) -> None:
        by = MOVED if self._log.reading(reading).by in (BY_ORDER, MOVED) else CHOSEN
        self._log.move_reading(reading, by, scan=scan_id, region=leaf)

    def undo(self, reading: int) -> None:
        with self._log.transaction():
            self._log.undo_reading(reading)
            if trigger := self._log.reading(reading).trigger:
                settle(self._log, trigger)

    def progress(self) -> tuple[int, int] | None:
        """The readings that the tray has and needs. None while its leaves are not known."""
        if not (tray := self.tray) or not (leaves := leaves_of(self._log, tray)[1]):
            return None
        details = self._log.trigger(tray).details
        needed = (len(leaves) - len(details.get("skipped", ()))) * details.get("per_leaf", 1)
        return sum(r.by in (BY_ORDER, MOVED) for r in self._log.readings(trigger=tray)), needed
