"""A stand-in for picamera2 0.3.38: the calls that the driver makes, and their failures."""

import itertools
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from leafscan.simulators.photo import leaves_on_sheet

_ROW_US = 19  # the sensor exposes for a whole number of row times
_AUTOMATIC = {"ExposureTime": 20000, "AnalogueGain": 2.0, "ColourGains": (2.4, 1.3)}


@dataclass
class SimulatedPiCamera:
    """Pass one to the driver as its backend. Change a field at any time to cause that fault."""

    scene: Callable[[int], np.ndarray] = lambda number: leaves_on_sheet(number).rgb
    plugged: bool = True
    hangs_in: str = ""  # open, start, capture or close, until `wake` is set
    lag_frames: int = 2  # after a start, before the controls take hold
    drift: float = 1.0  # true exposure over the one asked for
    autofocus: bool = False
    in_use: bool = False
    controls: dict[str, Any] = field(default_factory=dict)
    wake: threading.Event = field(default_factory=threading.Event)
    shots: itertools.count = field(default_factory=itertools.count)

    def __call__(self, camera_num: int = 0) -> "_Picamera2":
        self.hang("open")
        if not self.plugged or camera_num:
            raise RuntimeError("No camera number 0 found")
        if self.in_use:
            raise RuntimeError("Camera __init__ sequence did not complete.")
        self.in_use = True
        return _Picamera2(self)

    def hang(self, call: str, wait: float | None = None) -> None:
        if self.hangs_in == call and not self.wake.wait(wait):
            raise TimeoutError


class _Picamera2:
    def __init__(self, rig: SimulatedPiCamera) -> None:
        self.rig = rig
        self.camera_properties = {"Model": "simulated"}
        focus = ["AfMode", "LensPosition"] if rig.autofocus else []
        self.camera_controls = dict.fromkeys([*_AUTOMATIC, "AwbEnable", *focus])
        self.camera_config: dict[str, Any] = {}
        self.started = self.job_pending = self.buffer_lent = False
        self.frames = 0

    def create_still_configuration(self, main: dict, controls: dict) -> dict[str, Any]:
        return {"main": {"format": "BGR888"} | main, "controls": controls}

    def configure(self, camera_config: dict[str, Any]) -> None:
        for name in camera_config["controls"].keys() - self.camera_controls.keys():
            raise RuntimeError(f"Control {name} is not advertised by libcamera")
        self.camera_config = camera_config
        self.rig.controls = camera_config["controls"]

    def start(self) -> None:
        self.rig.hang("start")
        self.started = True

    def capture_request(self, wait: float | None = None, flush: bool | None = None) -> "_Request":
        self.job_pending = True
        self.rig.hang("capture", wait)
        if self.buffer_lent or not (self.started and self.rig.plugged):
            threading.Event().wait(wait)
            raise TimeoutError
        self.job_pending, self.buffer_lent = False, True
        self.frames += 1
        metadata: dict[str, Any] = dict(_AUTOMATIC)
        if self.frames > self.rig.lag_frames:
            metadata = {name: self.rig.controls.get(name) or metadata[name] for name in metadata}
        rows = round(metadata["ExposureTime"] * self.rig.drift / _ROW_US)
        return _Request(self, metadata | {"ExposureTime": rows * _ROW_US})

    def cancel_all_and_flush(self) -> None:
        self.job_pending = False

    def close(self) -> None:
        self.rig.hang("close")
        if self.job_pending:  # stopping queues behind it
            self.rig.wake.wait()
        self.started = self.rig.in_use = False


@dataclass
class _Request:
    camera: _Picamera2
    metadata: dict[str, Any]

    def get_metadata(self) -> dict[str, Any]:
        return self.metadata

    def make_array(self, name: str) -> np.ndarray:
        """The scene is well exposed at 8 ms and a gain of 1."""
        light = self.metadata["ExposureTime"] * self.metadata["AnalogueGain"] / 8000
        curve = (np.arange(256) * light ** (1 / 2.2)).round().clip(0, 255).astype(np.uint8)
        rgb = curve[self.camera.rig.scene(next(self.camera.rig.shots))]
        return rgb if self.camera.camera_config[name]["format"] == "BGR888" else rgb[..., ::-1]

    def release(self) -> None:
        if not self.camera.buffer_lent:
            raise RuntimeError("CompletedRequest: lock now has negative ref_count")
        self.camera.buffer_lent = False
