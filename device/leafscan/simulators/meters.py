"""Chlorophyll meters. The line meter's format is invented: no SPAD-502 protocol is published."""

import json
import zlib
from collections.abc import Callable
from pathlib import Path

from leafscan.simulators.port import SimulatedPort


class SimulatedLineMeter(SimulatedPort):
    """Sends a line such as `N=3 SPAD 41.7` when it is clamped, or asked with `?`."""

    def __init__(self, path: Path) -> None:
        self.answer: Callable[[], float] = lambda: 41.7
        self._count = 0
        super().__init__(path)

    def clamp(self, value: float) -> None:
        self._count += 1
        self.send(f"N={self._count} SPAD {value:.1f}\r\n".encode())

    def receive(self, received: bytes) -> None:
        for _ in range(received.count(b"?")):
            self.clamp(self.answer())


class SimulatedMultispeQ(SimulatedPort):
    def __init__(self, path: Path) -> None:
        self.value = 41.7
        self.wrong_checksum = False
        self._buffer = b""
        super().__init__(path)

    def receive(self, received: bytes) -> None:
        *lines, self._buffer = (self._buffer + received).split(b"\n")
        for line in lines:
            if line.strip() in (b"hello", b"1000"):
                self.send(b"MultispeQ Ready\n")
            elif line.startswith(b"[{") and b'"spad":[1]' in line:
                sample: object = {"spad": [self.value]}
                if b"_protocol_set_" in line:
                    sample = {"set": [{"label": "spad", "spad": [self.value]}]}
                reply = {"device_name": "MultispeQ", "sample": [sample]}
                text = json.dumps(reply, separators=(",", ":")).encode()
                self.send(b"%s%08X\n\n" % (text, zlib.crc32(text) ^ self.wrong_checksum))
            else:
                self.send(b'{"error":"bad command"}\n')
