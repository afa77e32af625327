"""A simulated camera, meter and GPS, wired up for the real drivers."""

import tempfile
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from leafscan.hardware.meters import MeterSettings
from leafscan.hardware.rededge import CameraSettings
from leafscan.hardware.serial_link import PortSettings
from leafscan.simulators.gps import SimulatedGps
from leafscan.simulators.meters import SimulatedLineMeter
from leafscan.simulators.rededge import SimulatedRedEdge, Source
from leafscan.simulators.rededge_links import HttpLink, MavlinkLink


class Rig(ExitStack):
    def __init__(self, source: Source, serial: bool = False) -> None:
        super().__init__()
        ports = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="leafscan-")))
        self.camera = SimulatedRedEdge(source)
        self.http = self.enter_context(closing(HttpLink(self.camera)))
        self.meter = self.enter_context(closing(SimulatedLineMeter(ports / "meter")))
        self.gps = self.enter_context(closing(SimulatedGps(ports / "gps")))
        self.serial = None
        if serial:
            self.serial = self.enter_context(closing(MavlinkLink(self.camera, ports / "camera")))

    def settings(self) -> dict[str, Any]:
        """The tables of a configuration that uses these devices."""
        port = str(self.serial.path) if self.serial else ""
        return {
            # A scene that is rendered on demand takes longer than a real capture.
            "camera": CameraSettings(address=self.http.address, port=port, timeout_s=10),
            "meter": MeterSettings(port=str(self.meter.path), request="?"),
            "gps": PortSettings(port=str(self.gps.path)),
        }
