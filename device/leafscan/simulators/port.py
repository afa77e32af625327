"""The far end of a serial cable, on a pseudo-terminal."""

import contextlib
import os
import random
import select
import threading
import time
import tty
from pathlib import Path


class SimulatedPort:
    """Subclasses answer in `receive`, and speak unasked in `tick`. A driver opens `path`."""

    tick_s = 1.0

    def __init__(self, path: Path) -> None:
        self.path = path
        self.noisy = False  # random bytes then come before every message
        self._random = random.Random(0)
        self._lock = threading.RLock()
        self._ends: tuple[int, int] | None = None
        self._closed = False
        self.plug()
        threading.Thread(target=self._run, name=f"simulated {path.name}", daemon=True).start()

    def receive(self, received: bytes) -> None:
        pass

    def tick(self) -> None:
        pass

    def send(self, content: bytes) -> None:
        with self._lock, contextlib.suppress(BlockingIOError):  # nobody listens
            if self._ends:
                noise = b"\xfe" + self._random.randbytes(12) if self.noisy else b""
                os.write(self._ends[0], noise + content)

    def plug(self) -> None:
        with self._lock:
            self._ends = near, far = os.openpty()
            tty.setraw(far)
            os.set_blocking(near, False)
            self.path.symlink_to(os.ttyname(far))

    def unplug(self) -> None:
        with self._lock:
            self.path.unlink(missing_ok=True)
            for end in self._ends or ():
                os.close(end)
            self._ends = None

    def close(self) -> None:
        self._closed = True
        self.unplug()

    def _run(self) -> None:
        due = time.monotonic()
        while not self._closed:
            if time.monotonic() >= due:
                due = time.monotonic() + self.tick_s
                self.tick()
            ends = self._ends
            with contextlib.suppress(OSError):  # unplugged meanwhile
                select.select(ends[:1] if ends else (), (), (), min(self.tick_s, 0.25))
            received = b""
            with self._lock, contextlib.suppress(BlockingIOError):
                if self._ends:
                    received = os.read(self._ends[0], 4096)
            if received:
                self.receive(received)
