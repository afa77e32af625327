"""A RedEdge's shutter, cache and card. rededge_links.py puts its two APIs on the wire."""

import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Shot:
    id: str
    bands: int
    read: Callable[[int], bytes]  # a band's file, from 0; made late, so that memory stays flat


Source = Callable[[bool, datetime], Shot | None]  # from whether a panel is wanted, and the time


@dataclass(frozen=True)
class Exposure:
    shot: Shot
    stem: str  # on the card, as 0001SET/000/IMG_0000
    clock_s: float
    monotonic_s: float
    manual: dict[str, Any]


class SimulatedRedEdge:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.exposures: list[Exposure] = []
        self.known: dict[str, Exposure] = {}  # by id, since the last start
        self.cache: deque[Exposure] = deque(maxlen=2)
        self.exposure: dict[str, Any] = {"enable_man_exposure": False}
        self.set_number = 1
        self.serial_captures = 0
        self.capture_s = 0.0  # until the cache has the frames
        self.store_s = 0.0  # until the card has them
        self.clock_error_s = 0.0
        self._card: dict[str, Exposure] = {}
        self._lock = threading.Lock()
        # Faults. The numbers count down.
        self.hung = False
        self.missed_triggers = 0
        self.lost_replies = 0
        self.cut_downloads = 0

    def fault(self, name: str) -> bool:
        """Whether a counted fault strikes now."""
        with self._lock:
            left: int = getattr(self, name)
            setattr(self, name, max(left - 1, 0))
        return left > 0

    def now(self) -> datetime:
        return datetime.fromtimestamp(time.time() + self.clock_error_s, UTC)

    def expose(self, panel: bool = False) -> Exposure | None:
        now, monotonic_s = self.now(), time.monotonic()
        if self.fault("missed_triggers") or not (shot := self.source(panel, now)):
            return None
        with self._lock:
            number = len(self.known)
            stem = f"{self.set_number:04}SET/{number // 200:03}/IMG_{number:04}"
            exposure = Exposure(shot, stem, now.timestamp(), monotonic_s, dict(self.exposure))
            self.known[shot.id] = self._card[stem] = exposure
            self.exposures.append(exposure)
            self.cache.append(exposure)
        return exposure

    def reboot(self) -> None:
        with self._lock:
            self.set_number += 1
            self.serial_captures = 0
            self.exposure = {"enable_man_exposure": False}
            self.known = {}
            self.cache.clear()

    def stored(self, stem: str) -> Exposure | None:
        exposure = self._card.get(stem)
        done = exposure and time.monotonic() >= exposure.monotonic_s + self.store_s
        return exposure if done else None

    def listing(self, folder: str) -> tuple[Sequence[str], Sequence[str]] | None:
        """The files and the folders in a folder of the card."""
        sets = [f"{number:04}SET" for number in range(1, self.set_number + 1)]
        if not folder:
            return [], sets
        inside = [
            e for e in self.exposures if e.stem.startswith(folder + "/") and self.stored(e.stem)
        ]
        if folder in sets:
            return ["diag.dat"], sorted({exposure.stem.split("/")[1] for exposure in inside})
        names = [
            f"{exposure.stem.rpartition('/')[2]}_{band + 1}.tif"
            for exposure in inside
            for band in range(exposure.shot.bands)
        ]
        return (names, []) if names else None

    def write_card(self, card: Path) -> None:
        for exposure in self.exposures:
            (card / exposure.stem).parent.mkdir(parents=True, exist_ok=True)
            for band in range(exposure.shot.bands):
                (card / f"{exposure.stem}_{band + 1}.tif").write_bytes(exposure.shot.read(band))
