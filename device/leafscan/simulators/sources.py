"""What the simulated RedEdge sees: rendered trays, or real captures played back."""

import itertools
import os
from collections.abc import Callable, Iterator
from datetime import datetime
from functools import cache
from pathlib import Path

from leafscan.errors import InputError
from leafscan.sensors.rededge.capture import CAMERA_NAME, find_captures, read_capture
from leafscan.simulators.capture_file import restamp
from leafscan.simulators.rededge import Shot
from leafscan.simulators.scene import Rendered, render, tray


@cache
def _rendered(seed: int, leaves: int, panel: bool) -> Rendered:
    return render(tray(seed, leaves, panel))


class Trays:
    """A few trays in turn, each time as a new capture. The panel is in the first capture."""

    def __init__(self, trays: int = 3, leaves: int = 10) -> None:
        self.leaves = leaves
        self.true_spad: list[float] = []  # of the last capture's leaves, in reading order
        self._trays = trays
        self._unread: Iterator[float] = iter(())
        self._count = 0

    def scene(self, panel: bool) -> Rendered:
        """What the next capture shows. Rendering is slow, so call this before a timeout runs."""
        if panel or not self._count:
            return _rendered(0, 0 if panel else min(self.leaves, 4), True)
        return _rendered(1 + (self._count - 1) % self._trays, self.leaves, False)

    def __call__(self, panel: bool, time: datetime) -> Shot:
        scene, name = self.scene(panel), os.urandom(10).hex()
        self._count += 1
        self.true_spad = [leaf.spad or 0.0 for leaf in scene.leaves]
        self._unread = itertools.cycle(self.true_spad)
        return Shot(name, len(scene.files), lambda band: restamp(scene.files[band], name, time))

    def next_spad(self) -> float:
        """What a meter reads as it goes from leaf to leaf; 0 with no leaf in its clamp."""
        return next(self._unread, 0.0)


class Replay:
    """Each whole capture below a folder once, unchanged, in the camera's order."""

    def __init__(self, folder: Path, skip: Callable[[InputError], None]) -> None:
        self.left: list[Shot] = []
        paths = (path for path in folder.rglob("*") if CAMERA_NAME.fullmatch(path.name))
        for files in find_captures(paths):
            try:
                self.left.append(Shot(read_capture(files).id, len(files), _reader(files)))
            except InputError as error:
                skip(error)
        if not self.left:
            raise InputError(f"{folder} holds no RedEdge capture", "Name a folder of IMG_ files.")

    def __call__(self, panel: bool, time: datetime) -> Shot | None:
        return self.left.pop(0) if self.left else None


def _reader(files: list[Path]) -> Callable[[int], bytes]:
    return lambda band: files[band].read_bytes()
