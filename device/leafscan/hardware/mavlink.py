"""The RedEdge's serial port: MAVLink 1, which can trigger a capture but carries no image."""

import contextlib
import queue
import time
from collections.abc import Sequence
from typing import Any

from pymavlink.dialects.v10 import ardupilotmega as dialect

from leafscan.errors import DeviceError
from leafscan.hardware.serial_link import PortSettings, SerialLink

CAMERA = 100
HEARTBEAT_LOST_S = 3.5
NEXT_CAPTURE_S = 1.5
_SAME_CAPTURE_US = 900_000
_START = 0xFE
_OVERHEAD = 8
_HEARTBEAT, _CONFIGURE, _CONTROL, _STATUS, _FEEDBACK = 0, 154, 155, 179, 180
_LENGTHS = {_HEARTBEAT: 9, _CONFIGURE: 15, _CONTROL: 13, _STATUS: 29, _FEEDBACK: 45}
_MANUAL_EXPOSURE = 4


class Codec:
    """Frames to messages and back.

    pymavlink's own stream parser trusts the length after any start byte, so one byte of noise
    swallows the next 263. This one moves on by a single byte whenever a frame does not check out.
    """

    def __init__(self, system: int, component: int) -> None:
        self._mav = dialect.MAVLink(None, system, component)
        self._buffer = bytearray()

    def encode(self, name: str, *fields: float) -> bytes:
        frame = getattr(self._mav, f"{name}_encode")(*fields).pack(self._mav)
        self._mav.seq = (self._mav.seq + 1) % 256
        return bytes(frame)

    def decode(self, received: bytes) -> list[Any]:
        buffer = self._buffer
        buffer += received
        messages: list[Any] = []
        while (start := buffer.find(_START)) >= 0:
            del buffer[:start]
            if len(buffer) < 6:
                return messages
            used, size = 1, buffer[1] + _OVERHEAD
            if _LENGTHS.get(buffer[5]) == buffer[1]:
                if len(buffer) < size:
                    return messages
                try:
                    messages.append(self._mav.decode(buffer[:size]))
                    used = size
                except dialect.MAVError:
                    pass
            del buffer[:used]
        buffer.clear()
        return messages


def trigger_frame(codec: Codec, panel: bool) -> bytes:
    return codec.encode("digicam_control", 1, CAMERA, 1, 1, 0, 0, 2 if panel else 1, 0, 0, 0)


class SerialCamera:
    def __init__(self, settings: PortSettings, timeout_s: float) -> None:
        self._timeout_s = timeout_s
        self._codec = Codec(1, 191)
        self._heard = float("-inf")
        self._confirmations: queue.SimpleQueue[int] = queue.SimpleQueue()
        self._overdue = False
        self._last_confirmed = (-1, 0)  # a capture's index and time
        self._confirmed_by: set[int] = set()
        self._link = SerialLink("camera", settings, self._receive)
        self._link.start()
        deadline = time.monotonic() + HEARTBEAT_LOST_S
        while self.problem and not self._link.problem and time.monotonic() < deadline:
            time.sleep(0.02)

    @property
    def problem(self) -> str | None:
        if not self._link.problem and time.monotonic() - self._heard > HEARTBEAT_LOST_S:
            return "The camera sends no heartbeat. Check its power, its cable and the baud rate."
        return self._link.problem

    def set_exposure(self, exposures_ms: Sequence[float], gain: int) -> None:
        """The camera does not confirm this, and forgets it when it restarts."""
        for imager, exposure_ms in enumerate(exposures_ms):
            fields = (_MANUAL_EXPOSURE, round(1000 / exposure_ms), 0, gain, 0, 0, 0, imager, 0)
            self._link.write(self._codec.encode("digicam_configure", 1, CAMERA, *fields))

    def fire(self, panel: bool) -> float:
        """The capture's time on the camera's clock. Never sent twice: silence proves nothing."""
        while not self._confirmations.empty():
            self._confirmations.get()
        self._link.write(trigger_frame(self._codec, panel))
        overdue, self._overdue = self._overdue, True
        try:
            time_us = self._confirmations.get(timeout=self._timeout_s)
        except queue.Empty:
            raise DeviceError("The camera did not confirm the capture") from None
        self._overdue = False
        if overdue:  # that may have been the last trigger's, with ours still to come
            with contextlib.suppress(queue.Empty):
                time_us = self._confirmations.get(timeout=NEXT_CAPTURE_S)
        return time_us / 1e6

    def close(self) -> None:
        self._link.close()

    def _receive(self, received: bytes) -> None:
        for message in self._codec.decode(received):
            if message.get_srcComponent() != CAMERA:
                continue
            self._heard = time.monotonic()
            kind = message.get_msgId()
            if (kind == _STATUS and message.event_id == 1) or (
                kind == _FEEDBACK and message.flags == 3
            ):
                # Both messages confirm one capture. Either may be lost, and nothing says that
                # their times are equal. A restart begins the indices again.
                index, time_us = self._last_confirmed
                slack_us = 0 if kind in self._confirmed_by else _SAME_CAPTURE_US
                if message.img_idx != index or abs(message.time_usec - time_us) > slack_us:
                    self._last_confirmed = message.img_idx, message.time_usec
                    self._confirmed_by.clear()
                    self._confirmations.put(message.time_usec)
                self._confirmed_by.add(kind)
