"""Raw frames on disk: `spool/` until they have become a result, then `frames/` within a budget."""

import os
import shutil
import threading
from collections import deque
from collections.abc import Callable, Mapping
from itertools import islice
from pathlib import Path

from leafscan.errors import StorageError
from leafscan.files import sync_folder

GB = 10**9
_PANEL = "-panel"


class Frames:
    """One folder a trigger. Only `frames/` is ever pruned."""

    def __init__(self, data: Path, budget_gb: float, reserve_gb: float) -> None:
        self._spool, self._frames = data / "spool", data / "frames"
        self._budget, self._reserve = budget_gb * GB, reserve_gb * GB
        for folder in (self._spool, self._frames):
            folder.mkdir(exist_ok=True)
        for unfinished in self._spool.glob("*.part"):
            shutil.rmtree(unfinished)
        folders = sorted(folder for folder in self._frames.iterdir() if folder.is_dir())
        self._kept = deque((folder, _size(folder)) for folder in folders)
        self._kept_size = sum(size for _, size in self._kept)
        self._lock = threading.Lock()

    def free_gb(self) -> float:
        return shutil.disk_usage(self._spool).free / GB

    def make_room(self) -> bool:
        """Drop the oldest kept frames as needed. False if there is still no room for a capture."""
        with self._lock:
            while self._kept and (self._kept_size > self._budget or self._short()):
                # A panel stays for as long as the scans that it calibrates.
                names = [folder.name for folder, _ in islice(self._kept, 2)]
                at = int(
                    len(names) == 2 and names[0].endswith(_PANEL) and not names[1].endswith(_PANEL)
                )
                folder, size = self._kept[at]
                del self._kept[at]
                self._kept_size -= size
                shutil.rmtree(folder, ignore_errors=True)
        return not self._short()

    def spool(
        self,
        trigger: int,
        files: Mapping[str, bytes],
        check: Callable[[list[Path]], None] | None = None,
    ) -> None:
        """Store all of the files or none. `check` may refuse them by raising."""
        folder = self._spool / f"{trigger:08}"
        part = folder.with_suffix(".part")
        try:
            part.mkdir(exist_ok=True)
            for name, content in files.items():
                _write_synced(part / name, content)
            sync_folder(part)
            if check:
                check([part / name for name in files])
            part.rename(folder)
            sync_folder(self._spool)
        except OSError as error:
            raise StorageError(f"The frames cannot be stored ({error.strerror})") from error
        finally:
            shutil.rmtree(part, ignore_errors=True)

    def spooled(self) -> list[int]:
        return sorted(int(f.name) for f in self._spool.iterdir() if f.name.isdecimal())

    def files(self, trigger: int) -> list[Path]:
        """The trigger's frames, spooled or kept; none if they have been dropped."""
        name = f"{trigger:08}"
        return sorted([*(self._spool / name).glob("*"), *(self._frames / name).glob("*")])

    def kept_folder(self, trigger: int, panel: bool) -> Path:
        return self._frames / f"{trigger:08}{_PANEL * panel}"

    def keep(self, trigger: int, panel: bool) -> None:
        """Call once the frames' result is in the log."""
        folder = self._spool / f"{trigger:08}"
        kept = self.kept_folder(trigger, panel)
        shutil.rmtree(kept, ignore_errors=True)
        folder.rename(kept)
        with self._lock:
            self._kept.append((kept, _size(kept)))
            self._kept_size += self._kept[-1][1]
        self.make_room()

    def _short(self) -> bool:
        return shutil.disk_usage(self._spool).free < self._reserve


def _write_synced(path: Path, content: bytes) -> None:
    """Under its own name at once, since the folder is renamed as a whole."""
    with path.open("wb") as stream:
        stream.write(content)
        stream.flush()
        os.fsync(stream.fileno())


def _size(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.iterdir())
