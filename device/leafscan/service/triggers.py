"""When a cart scans by itself: at an interval, or after a distance."""

import math
import time

from leafscan.hardware.gps import Fix
from leafscan.service.config import Triggers


class Cart:
    def __init__(self, settings: Triggers) -> None:
        self._settings = settings
        self._due_s = time.monotonic() if settings.interval_s else math.inf
        self._last: Fix | None = None

    def wait_s(self) -> float:
        return max(self._due_s - time.monotonic(), 0)

    def due(self, fix: Fix | None) -> str | None:
        """The cause, if a scan is due now. Scans that were missed are not made up for."""
        if not self.wait_s():
            self._due_s += self._settings.interval_s
            if not self.wait_s():
                self._due_s = time.monotonic() + self._settings.interval_s
            return "interval"
        # The straight line from the last scan, as summed steps grow while the cart stands still.
        step_m = self._settings.distance_m
        if step_m and fix and (not self._last or fix.metres_to(self._last) >= step_m):
            self._last = fix
            return "distance"
        return None
