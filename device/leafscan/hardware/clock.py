"""The time on a Pi that has no clock: the best source heard, carried on by the monotonic clock."""

import time
import uuid
from datetime import UTC, datetime
from pathlib import Path

UNSET = "unset"
_BY_TRUST = (UNSET, "phone", "camera", "system", "gps")
_SYNCHRONISED = Path("/run/systemd/timesync/synchronized")
_EARLIEST = datetime(2025, 1, 1, tzinfo=UTC)  # old receivers report a date 1024 weeks back
_LATEST = datetime(2100, 1, 1, tzinfo=UTC)
JUMP_S = 5


def boot_id() -> str:
    try:
        return Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    except OSError:
        return str(uuid.uuid4())


class Clock:
    def __init__(self, trust_system: bool = False) -> None:
        self.boot = boot_id()
        self._trust_system = trust_system
        self._system_offset = time.time() - time.monotonic()
        self._anchor = UNSET, self._system_offset  # one value, as several threads set it
        self._told_offset = self._system_offset
        self.jump_s()

    def now(self) -> tuple[datetime, str]:
        """The time, and its source."""
        source, offset = self._anchor
        return datetime.fromtimestamp(time.monotonic() + offset, UTC), source

    def set(self, moment: datetime, source: str) -> None:
        trusted = _BY_TRUST.index(source) >= _BY_TRUST.index(self._anchor[0])
        if trusted and _EARLIEST < moment < _LATEST:
            self._anchor = source, moment.timestamp() - time.monotonic()

    def jump_s(self) -> float:
        """Look at the system's clock. Gives how far it, or our own time, has jumped since."""
        offset = time.time() - time.monotonic()
        system_jump, self._system_offset = offset - self._system_offset, offset
        if self._trust_system or _SYNCHRONISED.exists():
            self.set(datetime.fromtimestamp(time.time(), UTC), "system")
        elif self._anchor[0] == UNSET:
            self._anchor = UNSET, offset
        own_jump, self._told_offset = self._anchor[1] - self._told_offset, self._anchor[1]
        jump = max(system_jump, own_jump, key=abs)
        return jump if abs(jump) > JUMP_S else 0.0
