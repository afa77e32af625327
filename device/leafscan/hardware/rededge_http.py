"""The RedEdge's HTTP API. Nothing here is retried, since a repeated request is a second capture."""

import re
import time
from collections.abc import Callable, Iterator, Sequence
from http.client import HTTPConnection, HTTPException
from typing import Any, TypeVar
from urllib.parse import quote

import msgspec

from leafscan.errors import DeviceError

T = TypeVar("T")
LARGEST_REPLY = 32 << 20  # a RedEdge-P's panchromatic band has 10 MB
POLL_S = 0.05
_BAND_FILE = re.compile(r"(IMG_\d+)_(\d+)\.tif")


class Unreachable(DeviceError):
    """The request never left, so the camera did nothing."""


class Refused(DeviceError):
    """The camera answered that it will not do this, or does not have it."""


class Status(msgspec.Struct):
    """Keys and types vary with the firmware, and none is worth refusing a scan for."""

    sd_status: Any = "Ok"
    sd_gb_free: Any = None
    dls_status: Any = "unknown"
    utc_time: Any = None
    utc_time_valid: Any = False


class _Capture(msgspec.Struct):
    status: str
    id: str = ""
    raw_cache_path: dict[str, str] = {}
    raw_storage_path: dict[str, str] = {}


class _File(msgspec.Struct):
    name: str


class _Folder(msgspec.Struct):
    files: list[_File] = []
    directories: list[str] = []


class HttpCamera:
    def __init__(self, address: str, timeout_s: float, alive: Callable[[], None]) -> None:
        """`alive` is called whenever the camera is heard from, or a wait for it has ended."""
        self._address = address
        self._timeout_s = timeout_s
        self._alive = alive

    def status(self) -> Status:
        return self.ask("/status", Status)

    def set_exposure(self, exposures_ms: Sequence[float], gain: int) -> None:
        wanted: dict[str, float] = {"enable_man_exposure": True}
        for band, exposure_ms in enumerate(exposures_ms, 1):
            wanted |= {f"exposure{band}": exposure_ms, f"gain{band}": gain}
        if not wanted.items() <= self.ask("/exposure", dict[str, Any]).items():
            self._request("/exposure", msgspec.json.encode(wanted))

    def fire(self, panel: bool) -> str:
        """Start a capture. Its id comes at once, and can be logged before anything else fails."""
        anti_sat = "true" if panel else "false"
        reply = self.ask(f"/capture?store_capture=true&cache_jpeg=0&anti_sat={anti_sat}", _Capture)
        if reply.status == "error" or not reply.id:
            raise Refused("The camera could not take the capture", "Check its card.")
        return reply.id

    def frames(self, capture_id: str, stored: bool) -> list[bytes]:
        """The band files from the camera's cache of two captures, or if `stored` from its card."""
        for _ in self._polls():
            reply = self.ask(f"/capture/{quote(capture_id, safe='')}", _Capture)
            if reply.status == "error":
                raise Refused("The camera could not finish the capture", "Check its card.")
            paths = reply.raw_storage_path if stored else reply.raw_cache_path
            if reply.status == "complete" and not stored and not paths:
                stored, paths = True, reply.raw_storage_path
            # A cache path names every band at once; the card is written band by band.
            if reply.status == "complete" and len(paths) >= 5:
                order = sorted(paths, key=lambda band: band.zfill(2))
                return [self._request(quote(paths[band])) for band in order]
        raise DeviceError("The camera did not deliver five bands", "Run `leafscan doctor`.")

    def newest_stored(self) -> str:
        """The newest capture of the newest set, as `0003SET/000/IMG_0007`, or else that set."""
        sets = [name for name in self._list("").directories if name.endswith("SET")]
        newest = max(sets, default="")
        folder = max(self._list(newest).directories, default="") if newest else ""
        return max(self._stored_in(f"{newest}/{folder}") if folder else (), default=newest)

    def frames_after(self, mark: str) -> list[bytes]:
        """The band files of the newest capture on the card, once it is newer than `mark`."""
        for _ in self._polls():
            newest = self.newest_stored()
            if newest > mark and "IMG_" in newest:
                bands = self._stored_in(newest.rpartition("/")[0]).get(newest, [])
                if len(bands) >= 5:
                    return [self._request(quote(f"/files/{newest}_{b}.tif")) for b in sorted(bands)]
        raise Refused("The capture did not appear on the camera's card")

    def ask(self, path: str, kind: type[T]) -> T:
        try:
            return msgspec.json.decode(self._request(path), type=kind, strict=False)
        except (msgspec.DecodeError, UnicodeError) as error:
            raise DeviceError(
                f"The answer from {self._address} is not a RedEdge's ({error})",
                "Check camera.address.",
            ) from error

    def _list(self, folder: str) -> _Folder:
        try:
            return self.ask(quote(f"/files/{folder}"), _Folder)
        except Refused:  # a set has no folder before its first capture
            return _Folder()

    def _stored_in(self, folder: str) -> dict[str, list[int]]:
        captures: dict[str, list[int]] = {}
        for file in self._list(folder).files:
            if match := _BAND_FILE.fullmatch(file.name):
                captures.setdefault(f"{folder}/{match[1]}", []).append(int(match[2]))
        return captures

    def _polls(self) -> Iterator[None]:
        deadline = time.monotonic() + self._timeout_s
        yield
        while time.monotonic() < deadline:
            time.sleep(POLL_S)
            yield

    def _request(self, path: str, body: bytes | None = None) -> bytes:
        # A new connection each time: a kept one may have died, and then nobody can say whether
        # the request arrived.
        connection = HTTPConnection(self._address, timeout=self._timeout_s)
        remedy = "Check its power and its network cable or Wi-Fi."
        try:
            try:
                connection.connect()
            except (OSError, UnicodeError) as error:
                raise Unreachable(f"No camera answers at {self._address}", remedy) from error
            try:
                status, content = self._exchange(connection, path, body)
            except (OSError, HTTPException) as error:
                raise DeviceError("The camera stopped answering", remedy) from error
        finally:
            connection.close()
            self._alive()
        if status != 200:
            kind = Refused if status < 500 else DeviceError
            raise kind(f"The camera answered {status} to {path.partition('?')[0]}")
        return content

    def _exchange(
        self, connection: HTTPConnection, path: str, body: bytes | None
    ) -> tuple[int, bytes]:
        headers = {"Content-Type": "application/json"} if body else {}
        connection.request("POST" if body else "GET", path, body, headers)
        deadline = time.monotonic() + 4 * self._timeout_s  # the socket's limit is for each read
        pieces, size = [], 0
        with connection.getresponse() as reply:
            while piece := reply.read1(1 << 20):
                pieces.append(piece)
                size += len(piece)
                if size > LARGEST_REPLY or time.monotonic() > deadline:
                    raise HTTPException("the reply does not end")
            if reply.length:  # read1 takes a cut connection for the end
                raise HTTPException("the reply was cut")
            return reply.status, b"".join(pieces)
