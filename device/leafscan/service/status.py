"""What the operator is told: by a line in the journal, a sound, and on the page."""

import contextlib
import sys
import threading
from collections.abc import Callable

from leafscan.hardware.controls import Signal


class Status:
    def __init__(self, write: Callable[[str], None] | None = None) -> None:
        self.sound: Callable[[Signal], None] = lambda signal: None
        self.problems: dict[str, str] = {}  # replaced, never changed, so any thread may read it
        self.message: tuple[str, Signal | None] = ("", None)
        self.version = 0
        self._write = write or _write_line
        self._changed = threading.Condition()

    def tell(self, message: str, signal: Signal | None = None, journal: str = "") -> None:
        """`journal` takes the message's place there."""
        if signal:
            self.sound(signal)
        with self._changed:
            # A plot's name or a meter's line must not pass for the announcement of a scan.
            self._write(" ".join((journal or message.replace("scan=", "scan =")).split()))
            self.message = message, signal
            self.changed()

    def set_problem(self, part: str, problem: object, signal: Signal = Signal.FAILED) -> None:
        """Tell of a lasting problem when it comes, and when it goes (`problem` None)."""
        text = str(problem) if problem else None
        with self._changed:
            if text == self.problems.get(part):
                return
            others = {name: old for name, old in self.problems.items() if name != part}
            self.problems = others | {part: text} if text else others
        self.tell(text or f"The {part} is in order again.", signal if text else Signal.DONE)

    def changed(self) -> None:
        with self._changed:
            self.version += 1
            self._changed.notify_all()

    def wait(self, seen: int, timeout_s: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self.version != seen, timeout_s)


def _write_line(line: str) -> None:
    with contextlib.suppress(OSError, UnicodeError):  # a full disk must not stop the daemon
        sys.stdout.write(line + "\n")
        sys.stdout.flush()
