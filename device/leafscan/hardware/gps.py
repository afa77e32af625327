"""A GPS receiver that sends NMEA sentences."""

import math
import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime

from pynmeagps import NMEAReader, planar

from leafscan.hardware.serial_link import PortSettings, SerialLink

FIX_LASTS_S = 2.5
_SENTENCE = re.compile(rb"\$[A-Z]{2}(?:GGA|RMC),[-0-9A-Z.,]{0,120}\*[0-9A-Fa-f]{2}")


@dataclass(frozen=True)
class Fix:
    latitude: float
    longitude: float
    altitude_m: float | None = None
    time: datetime | None = None

    def metres_to(self, other: "Fix") -> float:
        """The library's `haversine` is not meant for less than 50 m: it reads 0 up to 7 cm."""
        east = (other.longitude - self.longitude + 180) % 360 - 180
        return float(planar(self.latitude, 0, other.latitude, east))


def parse_fix(sentence: bytes) -> Fix | None:
    """GGA gives the altitude, RMC the date. None for a sentence that is damaged or has no fix."""
    try:
        message = NMEAReader.parse(sentence + b"\r\n")
        place = float(message.lat), float(message.lon)
        if not (abs(place[0]) <= 90 and abs(place[1]) <= 180):
            return None
        if message.msgID == "RMC":
            if message.status != "A":
                return None
            dated = message.date and message.time
            return Fix(
                *place, time=datetime.combine(message.date, message.time, UTC) if dated else None
            )
        altitude_m = None if message.alt == "" else float(message.alt)
        usable = int(message.quality) > 0 and math.isfinite(altitude_m or 0)
        return Fix(*place, altitude_m) if usable else None
    except Exception:  # besides its own errors, the parser lets those of odd fields through
        return None


class Gps:
    def __init__(self, settings: PortSettings, tell_time: Callable[[datetime], None]) -> None:
        self._tell_time = tell_time
        self._buffer = b""
        self._altitude_m: float | None = None
        self._fix: tuple[float, Fix | None] = (0.0, None)
        self._heard = float("-inf")
        self._link = SerialLink("GPS", settings, self._receive)
        self._link.start()

    @property
    def fix(self) -> Fix | None:
        at, fix = self._fix
        return fix if time.monotonic() - at < FIX_LASTS_S else None

    @property
    def problem(self) -> str | None:
        if self._link.problem or self.fix:
            return self._link.problem
        if time.monotonic() - self._heard < FIX_LASTS_S:
            return "The GPS has no fix. Give it a view of the sky."
        return "The GPS sends no position. Check its baud rate."

    def close(self) -> None:
        self._link.close()

    def _receive(self, received: bytes) -> None:
        lines, _, rest = (self._buffer + received).rpartition(b"\n")
        self._buffer = rest[-200:]
        for sentence in _SENTENCE.findall(lines):
            self._heard = time.monotonic()
            if fix := parse_fix(sentence):
                if fix.time:
                    self._tell_time(fix.time)
                else:
                    self._altitude_m = fix.altitude_m
                self._fix = self._heard, Fix(fix.latitude, fix.longitude, self._altitude_m)
