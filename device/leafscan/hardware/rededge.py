"""A RedEdge on its network, its serial port, or both. With both, the serial port triggers."""

from collections.abc import Callable, Mapping
from datetime import datetime
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

import msgspec

from leafscan.errors import DeviceError
from leafscan.hardware.rededge_http import HttpCamera, Refused
from leafscan.hardware.serial_link import PortSettings

IMAGERS_NM = (475, 560, 668, 842, 717)
Milliseconds = Annotated[float, msgspec.Meta(ge=0.06, le=25)]
Receipt = dict[str, Any]  # what is needed to find a capture again; plain JSON


class CameraSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    address: str = ""
    port: str = ""
    baud: Annotated[int, msgspec.Meta(ge=50, le=4_000_000)] = 57600
    exposure_ms: Milliseconds | dict[str, Milliseconds] | None = None
    gain: Literal[1, 2, 4, 8] = 1
    timeout_s: Annotated[float, msgspec.Meta(gt=0, le=10)] = 5

    def __post_init__(self) -> None:
        if not (self.address or self.port):
            raise ValueError("the camera needs an `address`, a serial `port`, or both")
        self.host()
        self.exposures_ms()

    def host(self) -> str:
        url = urlsplit("http://" + self.address.removeprefix("http://"))
        if url.path.strip("/") or url.port == 0 or url.netloc.split() not in ([], [url.netloc]):
            raise ValueError("`address` is the camera's IP address, with :port if it is not 80")
        return url.netloc

    def exposures_ms(self) -> list[float]:
        """By imager, which is not the order of the wavelengths. Empty for automatic exposure."""
        if not isinstance(self.exposure_ms, dict):
            return [self.exposure_ms] * len(IMAGERS_NM) if self.exposure_ms else []
        found = [
            [
                ms
                for name, ms in self.exposure_ms.items()
                if name.isdecimal() and abs(int(name) - nm) <= 5
            ]
            for nm in IMAGERS_NM
        ]
        if len(self.exposure_ms) != len(found) or any(len(values) != 1 for values in found):
            raise ValueError(f"`exposure_ms` needs one value for each of {sorted(IMAGERS_NM)}")
        return [values[0] for values in found]


class RedEdge:
    def __init__(self, settings: CameraSettings, alive: Callable[[], None] = lambda: None) -> None:
        self._settings = settings
        self.http = self.serial = None
        if settings.address:
            self.http = HttpCamera(settings.host(), settings.timeout_s, alive)
        if settings.port:
            from leafscan.hardware.mavlink import SerialCamera  # pymavlink is slow to import

            port = PortSettings(port=settings.port, baud=settings.baud)
            self.serial = SerialCamera(port, settings.timeout_s)

    def check(self) -> datetime | None:
        """Raise DeviceError unless it can capture. Gives its time, if it has that from GPS."""
        if self.serial and (problem := self.serial.problem):
            raise DeviceError(problem)
        if not self.http:
            return None
        status = self.http.status()
        if self.serial and status.sd_status != "Ok":
            raise DeviceError("The camera's card is full or missing", "Give it an empty one.")
        try:
            moment = datetime.fromisoformat(str(status.utc_time))
        except ValueError:
            return None
        return moment if status.utc_time_valid and moment.tzinfo else None

    def prepare(self) -> Receipt:
        """All that can fail without an exposure."""
        if self.serial and (problem := self.serial.problem):
            raise DeviceError(problem)
        link = self.http or self.serial
        if link and (exposures_ms := self._settings.exposures_ms()):
            link.set_exposure(exposures_ms, self._settings.gain)
        return {"after": self.http.newest_stored()} if self.http and self.serial else {}

    def fire(self, panel: bool) -> Receipt:
        """Unreachable and Refused mean no exposure. After any other DeviceError nobody knows."""
        if self.serial:
            return {"clock_s": self.serial.fire(panel)}
        assert self.http
        return {"capture": self.http.fire(panel)}

    def fetch(self, receipt: Mapping[str, Any], fresh: bool) -> list[bytes]:
        """The band files. Refused means that only the camera's card can still give them."""
        if self.http and "capture" in receipt:
            if fresh:
                try:
                    return self.http.frames(receipt["capture"], stored=False)
                except Refused:
                    pass
            return self.http.frames(receipt["capture"], stored=True)
        if self.http and "after" in receipt and fresh:
            return self.http.frames_after(receipt["after"])
        raise Refused("The camera cannot send this capture")

    def close(self) -> None:
        if self.serial:
            self.serial.close()
