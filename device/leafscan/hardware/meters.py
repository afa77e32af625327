"""Chlorophyll meters on a serial port: any that sends lines of text, and the MultispeQ."""

import re
import time
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import msgspec

from leafscan.errors import DeviceError
from leafscan.hardware.serial_link import LONGEST_MESSAGE, PortSettings, SerialLink

# A number with a decimal point that is no part of a date, a version or a word.
DECIMAL = r"(?<![\w.])(-?\d{1,3}\.\d+)(?![\w.])"
MULTISPEQ_REQUEST = '[{"spad":[1]}]\n'
ANSWER_S = 20  # a MultispeQ may wait 15 s for its clamp
LONGEST_LINE = 1000


class MeterSettings(PortSettings, frozen=True, kw_only=True):
    kind: Literal["line", "multispeq"] = "line"
    baud: int = 0  # 0: what is usual for the kind
    terminator: str | None = None  # None: CR or LF. Empty: a silence
    pattern: str = DECIMAL
    request: str = ""
    lowest: float = 0.1  # an empty clamp reads 0
    highest: float = 199.9

    def __post_init__(self) -> None:
        try:
            groups = re.compile(self.pattern).groups
        except re.error as error:
            raise ValueError(f"`pattern` is not a regular expression: {error}") from None
        if groups > 1:
            raise ValueError("`pattern` needs one pair of brackets, round the value")


@dataclass(frozen=True)
class Heard:
    """One message from a meter: its value, or else why it has none."""

    raw: bytes
    value: float | None = None
    why_not: str = ""


def line_value(raw: bytes, pattern: str) -> float:
    text = raw.strip(b"\x02\x03\r\n").decode("latin-1")
    if len(text) > LONGEST_LINE or not (text.isascii() and text.expandtabs().isprintable()):
        raise ValueError("it is garbled; check the cable and the baud rate")
    values = re.findall(pattern, text)
    if len(values) != 1:
        raise ValueError(f"meter.pattern finds {len(values)} values in it")
    return float(values[0].replace(",", "."))


def multispeq_value(raw: bytes) -> float:
    """A reply is JSON and its CRC-32 in hex, which some firmware leaves out or does not pad."""
    match = re.fullmatch(rb"\s*(\{.*\})([0-9A-Fa-f]{0,8})\s*", raw, re.DOTALL)
    if not match or (match[2] and int(match[2], 16) != zlib.crc32(match[1])):
        raise ValueError("it is garbled; check the cable")
    try:
        reply = msgspec.json.decode(re.sub(rb"-?\bNAN\b|\bnil\b", b"null", match[1]))
    except (msgspec.DecodeError, RecursionError):
        raise ValueError("it is garbled; check the cable") from None
    if "error" in reply:
        raise ValueError(f"the MultispeQ says {reply['error']!r}")
    if not match[2] and not match[1].endswith(b"]]}"):
        raise ValueError("its checksum is missing")
    sample = _first(reply.get("sample"))
    if isinstance(sample, dict) and "set" in sample:
        sample = _first(sample["set"])
    value = _first(sample.get("spad")) if isinstance(sample, dict) else None
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise ValueError("it holds no SPAD value; close the clamp on a leaf")
    return float(value)


def _first(nested: Any) -> Any:
    while isinstance(nested, list) and nested:
        nested = nested[0]
    return nested


class Meter:
    def __init__(self, settings: MeterSettings, hear: Callable[[Heard], None]) -> None:
        self._settings = settings
        self._hear = hear
        self._multispeq = settings.kind == "multispeq"
        self._request = settings.request or (MULTISPEQ_REQUEST if self._multispeq else "")
        self._buffer = b""
        self._asked: float | None = None
        if self._multispeq:
            self._ends = re.compile(rb"\r?\n\r?\n")
        elif settings.terminator is None:
            self._ends = re.compile(rb"[\r\n]")
        else:
            self._ends = re.compile(re.escape(settings.terminator.encode()) or rb"(?!)")
        baud = settings.baud or (115200 if self._multispeq else 9600)
        port = msgspec.structs.replace(settings, baud=baud)
        self._link = SerialLink("meter", port, self._receive)
        self._link.start()

    @property
    def problem(self) -> str | None:
        return self._link.problem

    @property
    def can_be_asked(self) -> bool:
        return bool(self._request)

    def ask(self) -> None:
        """Have the meter take a reading, which arrives like any other."""
        if not self._request:
            raise DeviceError("This meter cannot be asked", "Close its clamp on a leaf.")
        if self._asked is not None:
            raise DeviceError("The meter is still measuring")
        self._asked = time.monotonic()
        try:
            self._link.write(self._request.encode())
        except DeviceError:
            self._asked = None
            raise

    def close(self) -> None:
        self._link.close()

    def _receive(self, received: bytes) -> None:
        *messages, self._buffer = self._ends.split(self._buffer + received)
        for message in messages:
            self._take(message)
        if self._asked is not None and time.monotonic() - self._asked > ANSWER_S:
            self._asked = None
            self._hear(Heard(b"", why_not="it did not answer; is it switched on?"))
        # A MultispeQ sends the head of its reply, measures, and then sends the rest.
        ended = b'"error"' in self._buffer or self._buffer.rstrip().endswith(b"]]}")
        measuring = self._multispeq and self._asked is not None and not ended
        if (not received and not measuring) or len(self._buffer) > LONGEST_MESSAGE:
            rest, self._buffer = self._buffer, b""
            self._take(rest, whole=self._multispeq or self._settings.terminator == "")

    def _take(self, raw: bytes, whole: bool = True) -> None:
        if not raw.strip():
            return
        self._asked = None
        settings = self._settings
        try:
            if not whole:
                raise ValueError("it has no end; check the cable and meter.terminator")
            value = multispeq_value(raw) if self._multispeq else line_value(raw, settings.pattern)
            if not settings.lowest <= value <= settings.highest:
                raise ValueError(f"{value:g} is outside {settings.lowest} to {settings.highest}")
            heard = Heard(raw, value)
        except ValueError as error:
            heard = Heard(raw, why_not=str(error))
        self._hear(heard)
