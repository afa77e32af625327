"""The simulated RedEdge's HTTP API on loopback, and its MAVLink port on a pseudo-terminal."""

import contextlib
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from leafscan.simulators.port import SimulatedPort
from leafscan.simulators.rededge import Exposure, SimulatedRedEdge

_FIXED = {
    "/version": {"sw_version": "v7.1.0", "serial": "RX00-SIMULATED"},
    "/config": {"raw_format": "TIFF", "enabled_bands_raw": 31, "auto_cap_mode": "disabled"},
}


class HttpLink:
    def __init__(self, camera: SimulatedRedEdge) -> None:
        self.camera = camera
        self._port = 0
        self._server: ThreadingHTTPServer | None = None
        self.plug()

    @property
    def address(self) -> str:
        return f"127.0.0.1:{self._port}"

    def plug(self) -> None:
        handler = type("Handler", (_Handler,), {"camera": self.camera})
        self._server = ThreadingHTTPServer(("127.0.0.1", self._port), handler)
        self._port = self._server.server_port
        threading.Thread(target=self._server.serve_forever, args=(0.2,), daemon=True).start()

    def unplug(self) -> None:
        if self._server:
            self._server.shutdown()
            self._server.server_close()
        self._server = None

    close = unplug


class _Handler(BaseHTTPRequestHandler):
    camera: SimulatedRedEdge

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def do_POST(self) -> None:
        self.do_GET(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))

    def do_GET(self, posted: dict[str, Any] | None = None) -> None:
        if self.camera.hung:
            while self.camera.hung:
                time.sleep(0.05)
            return
        url = urlsplit(self.path)
        reply = self._route(unquote(url.path), posted or dict(parse_qsl(url.query)))
        if url.path == "/capture" and self.camera.fault("lost_replies"):
            return
        is_file = isinstance(reply, bytes)
        content = reply if is_file else json.dumps(reply or {"error": "Invalid file path"}).encode()
        with contextlib.suppress(ConnectionError):
            self.send_response(200 if reply else 404)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            cut = is_file and self.camera.fault("cut_downloads")
            self.wfile.write(content[: len(content) // 2] if cut else content)

    def _route(self, path: str, arguments: dict[str, Any]) -> Any:
        camera = self.camera
        head, _, rest = path.strip("/").partition("/")
        match head:
            case "capture" if rest:
                return rest in camera.known and self._describe(camera.known[rest])
            case "capture":
                block, panel = (
                    str(arguments.get(name)).lower() == "true" for name in ("block", "anti_sat")
                )
                if not (exposure := camera.expose(panel)):
                    return {"status": "error"}
                time.sleep(camera.capture_s if block else 0)
                return self._describe(exposure) if block else _pending(exposure)
            case "images":
                name, _, band = rest.removesuffix(".tif").rpartition("_")
                shots = [e.shot for e in list(camera.cache) if e.shot.id == name]
                return shots and shots[0].read(int(band) - 1)
            case "files" if rest.endswith(".tif"):
                stem, _, band = rest.removesuffix(".tif").rpartition("_")
                stored = camera.stored(stem)
                return stored and stored.shot.read(int(band) - 1)
            case "files":
                found = camera.listing(rest)
                return found and {"files": [{"name": n} for n in found[0]], "directories": found[1]}
            case "exposure":
                camera.exposure |= arguments
                return camera.exposure
            case "status":
                now = camera.now()
                return {
                    "sd_status": "Ok",
                    "sd_gb_free": 28.5,
                    "dls_status": "NotPresent",
                    "utc_time": f"{now:%Y-%m-%dT%H:%M:%S.%f}"[:-3] + "Z",
                    "utc_time_valid": now.year > 1970,
                }
        return _FIXED.get(path)

    def _describe(self, exposure: Exposure) -> dict[str, Any]:
        if time.monotonic() < exposure.monotonic_s + self.camera.capture_s:
            return _pending(exposure)
        shot = exposure.shot
        bands = range(1, shot.bands + 1)
        reply: dict[str, Any] = {"id": shot.id, "status": "complete"}
        reply["raw_cache_path"] = {band: f"/images/{shot.id}_{band}.tif" for band in bands}
        if self.camera.stored(exposure.stem):
            reply["raw_storage_path"] = {b: f"/files/{exposure.stem}_{b}.tif" for b in bands}
        return reply


def _pending(exposure: Exposure) -> dict[str, Any]:
    return {"id": exposure.shot.id, "status": "pending"}


class MavlinkLink(SimulatedPort):
    def __init__(self, camera: SimulatedRedEdge, path: Path) -> None:
        from leafscan.hardware.mavlink import CAMERA, Codec  # pymavlink is slow to import

        self.camera = camera
        self._targets = (0, CAMERA)
        self._codec = Codec(255, CAMERA)
        super().__init__(path)

    def tick(self) -> None:
        if not self.camera.hung:
            self.send(self._codec.encode("heartbeat", 0, 1, 2, 3, 4, 3))

    def receive(self, received: bytes) -> None:
        camera = self.camera
        for message in self._codec.decode(received):
            if camera.hung or getattr(message, "target_component", None) not in self._targets:
                continue
            if message.get_type() == "DIGICAM_CONFIGURE":
                camera.exposure["enable_man_exposure"] = message.mode == 4
                for band in (
                    range(1, 6) if message.extra_param == 255 else [message.extra_param + 1]
                ):
                    camera.exposure[f"exposure{band}"] = 1000 / message.shutter_speed
                    camera.exposure[f"gain{band}"] = message.iso
            elif message.shot in (1, 2) and (exposure := camera.expose(message.shot == 2)):
                camera.serial_captures += 1
                if not camera.fault("lost_replies"):
                    which = (round(exposure.clock_s * 1e6), 1, 0, camera.serial_captures % 65536)
                    self.send(self._codec.encode("camera_status", *which, 1, 0, 0, 0, 0))
                    self.send(self._codec.encode("camera_feedback", *which, *[0] * 8, 3))
