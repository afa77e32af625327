"""The buttons, the buzzer and the LED."""

import threading
import warnings
from collections.abc import Callable, Mapping
from enum import Enum
from typing import Annotated, Any

import msgspec

from leafscan.errors import DeviceError

Pin = Annotated[int, msgspec.Meta(ge=0, le=27)] | None
HOLD_S = 1.5


class Pins(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """BCM numbers. A button connects its pin to ground."""

    scan: Pin = None
    next: Pin = None
    back: Pin = None
    meter: Pin = None
    buzzer: Pin = None
    led: Pin = None


class Signal(Enum):
    """Seconds on, seconds off, and how often."""

    TICK = (0.02, 0.05, 1)
    GOOD = (0.12, 0.1, 1)
    DOUBTFUL = (0.12, 0.12, 3)
    FAILED = (1.0, 0.1, 1)
    DONE = (0.35, 0.1, 2)


class Controls:
    """`actions` has one for each button by name, and `undo` for the scan button held down."""

    def __init__(self, pins: Pins, actions: Mapping[str, Callable[[], None]]) -> None:
        self.problem: str | None = None
        self._buttons: list[Any] = []
        self._outputs: list[Any] = []
        self._lock = threading.Lock()
        if pins == Pins():
            return
        try:
            with warnings.catch_warnings(action="ignore"):  # one for each back end tried
                self._open(pins, actions)
        except Exception as error:  # each back end of gpiozero has errors of its own
            self.close()
            remedy = "Check [pins], install python3-lgpio, and add this user to the group gpio."
            self.problem = str(DeviceError(f"The pins cannot be used ({error})", remedy))

    def signal(self, signal: Signal) -> None:
        with self._lock:
            for output in self._outputs:
                output.blink(*signal.value)

    def close(self) -> None:
        with self._lock:
            devices, self._buttons, self._outputs = self._buttons + self._outputs, [], []
        for device in devices:
            device.close()

    def _open(self, pins: Pins, actions: Mapping[str, Callable[[], None]]) -> None:
        import gpiozero

        for pin in (pins.buzzer, pins.led):
            if pin is not None:
                self._outputs.append(gpiozero.DigitalOutputDevice(pin))
        for name in ("scan", "next", "back", "meter"):
            if (pin := getattr(pins, name)) is not None:
                button = gpiozero.Button(pin, bounce_time=0.02, hold_time=HOLD_S)
                self._buttons.append(button)
                if name == "scan":
                    _press_or_hold(button, actions["scan"], actions["undo"])
                else:
                    button.when_pressed = actions[name]


def _press_or_hold(button: Any, press: Callable[[], None], hold: Callable[[], None]) -> None:
    held = threading.Event()

    def when_held() -> None:
        held.set()
        hold()

    def when_released() -> None:
        if not held.is_set():
            press()
        held.clear()

    button.when_held, button.when_released = when_held, when_released
