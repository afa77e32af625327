"""A serial port that is read on its own thread, and reopened when its cable comes back."""

import threading
from collections.abc import Callable
from typing import Annotated, Literal

import msgspec
import serial

from leafscan.errors import DeviceError

SILENCE_S = 0.5
REOPEN_S = 0.5
LONGEST_MESSAGE = 1 << 16


class PortSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    port: str
    baud: Annotated[int, msgspec.Meta(ge=50, le=4_000_000)] = 9600
    data_bits: Literal[5, 6, 7, 8] = 8
    parity: Literal["none", "even", "odd"] = "none"
    stop_bits: Literal[1, 2] = 1


class SerialLink:
    """Hands whatever arrives to `receive`, and empty bytes after each silence."""

    def __init__(self, name: str, settings: PortSettings, receive: Callable[[bytes], None]) -> None:
        self.name = name
        self.problem: str | None = f"The {name}'s port is not open yet."
        self._settings = settings
        self._receive = receive
        self._port: serial.Serial | None = None
        self._lock = threading.Lock()  # keeps the port from being closed under a writer
        self._tried = threading.Event()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)

    def start(self) -> None:
        self._thread.start()
        self._tried.wait(2)

    def write(self, content: bytes) -> None:
        with self._lock:
            if self._port is None:
                raise DeviceError(self.problem or f"The {self.name}'s port is closed")
            try:
                self._port.write(content)
            except OSError as error:
                raise DeviceError(f"Cannot write to the {self.name}", "Check its cable.") from error

    def close(self) -> None:
        self._closing.set()
        with self._lock:
            if self._port is not None:
                self._port.cancel_read()
        if self._thread.is_alive():
            self._thread.join(2)

    def _run(self) -> None:
        while not self._closing.is_set():
            try:
                self._read()
            except Exception as error:  # pyserial also lets termios.error and ValueError through
                self.problem = self._explain(error)
            self._tried.set()
            self._closing.wait(REOPEN_S)

    def _read(self) -> None:
        settings = self._settings
        with serial.Serial(
            settings.port,
            settings.baud,
            bytesize=settings.data_bits,
            parity=settings.parity[0].upper(),
            stopbits=settings.stop_bits,
            timeout=SILENCE_S,
            write_timeout=2,
            exclusive=True,
        ) as port:
            # The tail of a line that began before the plug went in would read as another number.
            self._closing.wait(0.1)
            port.reset_input_buffer()
            self._receive(b"")
            self._port, self.problem = port, None
            self._tried.set()
            try:
                while not self._closing.is_set():
                    self._receive(port.read(max(1, port.in_waiting)))
            finally:
                with self._lock:
                    self._port = None

    def _explain(self, error: Exception) -> str:
        remedy = "Check its cable, and its name under /dev/serial/by-id."
        if "Permission denied" in str(error):
            remedy = "Add this user to the group dialout."
        elif "exclusively lock" in str(error):
            remedy = "Another program has it open; is the leafscan service running?"
        return f"The {self.name} cannot be read on {self._settings.port}. {remedy}"
