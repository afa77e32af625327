"""Telling white and dark references from other cubes by name, and pairing them."""

import re
from pathlib import Path

from leafscan.errors import CalibrationError
from leafscan.sensors.envi.cube import DATA_SUFFIXES

_MARK = re.compile(
    r"(?<![a-z])(?:(?P<before>ref(?:erence)?)[ _-]?)?(?P<role>white|dark|black)"
    r"(?:[ _-]?(?P<after>ref(?:erence)?|cal(?:ibration)?|current|frame|panel|tile|board|standard))?"
    r"(?![a-z])"
)
_FILLERS = {"raw", "data", "cube", "scan", "sample", *(suffix[1:] for suffix in DATA_SUFFIXES)}
_Words = tuple[str, ...]


def _words(name: str) -> _Words:
    return tuple(word for word in re.findall(r"[^\W\d_]+|\d+", name) if word not in _FILLERS)


def _mark(name: str) -> tuple[str, _Words, bool] | None:
    """White or dark, the rest of the name, and whether it can mean nothing but a reference."""
    found = []
    for mark in _MARK.finditer(name):
        rest = _words(f"{name[: mark.start()]} {name[mark.end() :]}")
        sure = bool(mark["before"] or mark["after"]) or all(map(str.isdecimal, rest))
        found.append(("white" if mark["role"] == "white" else "dark", rest, sure))
    return max(found, key=lambda mark: mark[2], default=None)


class Folder:
    """The headers of one folder.

    `WHITEREF_x`, `dark_current` and `white_2` are references, and so is the pair `leaf_white` and
    `leaf_dark` beside `leaf`. `white_clover` is not.
    """

    def __init__(self, folder: Path) -> None:
        names = {path: path.stem.lower() for path in sorted(folder.glob("[!.]*.[hH][dD][rR]"))}
        marked = {path: mark for path, name in names.items() if (mark := _mark(name))}
        plain = {_words(name) for path, name in names.items() if path not in marked}
        seen = {(role, rest) for role, rest, _ in marked.values()}
        self.references: set[Path] = set()
        self._by_role: dict[str, dict[_Words, list[Path]]] = {"white": {}, "dark": {}}
        for path, (role, rest, sure) in marked.items():
            if sure or (rest in plain and {("white", rest), ("dark", rest)} <= seen):
                self._by_role[role].setdefault(rest, []).append(path)
                self.references.add(path)
        self._cubes = {_words(name) for path, name in names.items() if path not in self.references}

    def reference(self, role: str, cube: Path) -> Path | None:
        """The one named after the cube or the start of its name, or else the folder's only one."""
        by_name, words = self._by_role[role], _words(cube.stem.lower())
        starts = [words[:length] for length in range(len(words), -1, -1)]
        numbers = tuple(filter(str.isdecimal, words))
        named = [by_name[key] for key in (*starts[:-1], numbers, ()) if key in by_name]
        shared = [path for key in by_name.keys() - self._cubes for path in by_name[key]]
        found = named[0] if named else sorted(shared)
        if len(found) > 1:
            raise CalibrationError(
                f"Both {found[0].name} and {found[1].name} could be the {role} reference of "
                f"{cube.name}",
                f"Choose one with --{role}.",
            )
        return found[0] if found else None
