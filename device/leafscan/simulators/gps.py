"""A GPS receiver that moves north."""

import operator
import time
from datetime import UTC, datetime
from functools import reduce
from pathlib import Path

from leafscan.simulators.port import SimulatedPort

_METRES_A_DEGREE = 111_320


def sentence(body: str) -> bytes:
    return b"$%s*%02X\r\n" % (body.encode(), reduce(operator.xor, body.encode(), 0))


class SimulatedGps(SimulatedPort):
    def __init__(self, path: Path, tick_s: float = 1.0) -> None:
        self.tick_s = tick_s
        self.has_fix = True
        self.north_m = 0.0  # of 48.5° N, 9.25° E
        self.speed_m_s = 0.0
        self.clock_error_s = 0.0
        super().__init__(path)

    def tick(self) -> None:
        self.north_m += self.speed_m_s * self.tick_s
        now = datetime.fromtimestamp(time.time() + self.clock_error_s, UTC)
        clock = f"{now:%H%M%S.%f}"[:9]
        degrees, minutes = divmod((48.5 + self.north_m / _METRES_A_DEGREE) * 60, 60)
        place = f"{degrees:02.0f}{minutes:09.6f},N,00915.000000,E"
        if self.has_fix:
            self.send(sentence(f"GNGGA,{clock},{place},1,09,0.9,350.0,M,48.0,M,,"))
            self.send(sentence(f"GNRMC,{clock},A,{place},0.0,0.0,{now:%d%m%y},,,A"))
        else:
            self.send(sentence(f"GNGGA,{clock},,,,,0,00,99.9,,,,,,"))
            self.send(sentence(f"GNRMC,{clock},V,,,,,,,{now:%d%m%y},,,N"))
