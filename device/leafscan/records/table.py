"""A table as text, and its columns as numbers."""

import difflib
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import compress
from unicodedata import normalize

from leafscan.errors import InputError

_MISSING = frozenset(["na", "n/a", "n.a.", "#n/a", "nan", "null", "none", "-", "–", "—", "."])
_PLAIN = str.maketrans({"−": "-", "’": " ", "'": " "})
_NUMBER = {
    mark: re.compile(
        rf"[+-]?(?:(?:[1-9]\d{{0,2}}(?:[{other} ]\d{{3}})+|\d+)(?:[{mark}]\d*)?|[{mark}]\d+)"
        r"(?:[eE][+-]?\d{1,2})?"
    )
    for mark, other in (".,", ",.")
}


def _readings(cell: str) -> dict[str, float]:
    """The cell's value under each decimal mark that it can be read with."""
    text = normalize("NFKC", cell).translate(_PLAIN).removesuffix("%").strip()
    return {
        mark: float(text.replace(other, "").replace(" ", "").replace(mark, "."))
        for mark, other in (".,", ",.")
        if _NUMBER[mark].fullmatch(text)
    }


def _marks(cells: Iterator[str]) -> set[str]:
    """The decimal marks that these cells prove: 0,5 proves a comma, and 1,234 nothing."""
    return {next(iter(found)) for found in map(_readings, cells) if len(found) == 1}


def looks_numeric(cell: str) -> bool:
    return bool(_readings(cell))


@lru_cache(4096)
def column_key(name: str) -> str:
    """Headers that differ only in letter case, spaces, hyphens and underscores are one name."""
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())


@dataclass(frozen=True)
class Table:
    name: str  # of the file, for messages
    columns: list[str]
    rows: list[list[str]]  # each as long as `columns`, with "" for an empty cell
    lines: list[int]  # where each row stands in the file, from 1
    separator: str = ","

    def __len__(self) -> int:
        return len(self.rows)

    def find(self, *names: str) -> str | None:
        """The header, as the file spells it, of the first of these names that it has."""
        for name in names:
            if name in self._positions:
                return name
            if found := self._by_key.get(column_key(name)):
                return found
        return None

    def column(self, name: str) -> str:
        """As `find`, but a missing column is an error that names the nearest."""
        if found := self.find(name):
            return found
        near = difflib.get_close_matches(column_key(name), self._by_key, n=1)
        listed = ", ".join(self.columns[:12]) + (", ..." if len(self.columns) > 12 else "")
        raise InputError(
            f"{self.name} has no column {name!r}",
            f"Did you mean {self._by_key[near[0]]!r}?" if near else f"Its columns are: {listed}.",
        )

    def texts(self, name: str) -> list[str]:
        position = self._positions[self.column(name)]
        return [row[position] for row in self.rows]

    def floats(self, name: str) -> list[float]:
        """NaN for a cell that is empty or marked as missing. Other text is an error."""
        cells = self.texts(name)
        return self._plain(cells) or [self._number(c, i, name) for i, c in enumerate(cells)]

    def _plain(self, cells: Sequence[str]) -> list[float] | None:
        """The quick way, for cells that hold nothing but digits and the table's decimal mark."""
        joined = "".join(cells)
        if "_" in joined:
            return None
        if self.separator != "," and "." in joined and self._decimal_mark == ",":
            return None
        if "," in joined and self._decimal_mark == "," and "." not in joined:
            cells = [cell.replace(",", ".") for cell in cells]
        try:
            values = [float(cell) if cell else math.nan for cell in cells]
        except ValueError:
            return None
        return None if math.inf in values or -math.inf in values else values

    def marked_missing(self, name: str) -> list[int]:
        """The lines where this column says NA, n/a or the like."""
        cells = zip(self.lines, self.texts(name), strict=True)
        return [line for line, cell in cells if cell.casefold() in _MISSING]

    def is_numeric(self, name: str) -> bool:
        """Whether most filled cells are numbers, so that the others are slips and not classes."""
        cells = [cell for cell in self.texts(name) if cell and cell.casefold() not in _MISSING]
        cells = cells[:: 1 + len(cells) // 1000]
        return 2 * sum(map(looks_numeric, cells)) >= len(cells) > 0

    def records(self) -> Iterator[dict[str, str]]:
        return (dict(zip(self.columns, row, strict=True)) for row in self.rows)

    def where(self, keep: Sequence[bool]) -> "Table":
        rows, lines = list(compress(self.rows, keep)), list(compress(self.lines, keep))
        return replace(self, rows=rows, lines=lines)

    def place(self, index: int) -> str:
        """Words that lead a person to row `index`."""
        return f"{self.name}, line {self.lines[index]}"

    def _number(self, cell: str, index: int, name: str) -> float:
        if not cell or cell.casefold() in _MISSING:
            return math.nan
        found = _readings(cell)
        if len(set(found.values())) == 1:
            return next(iter(found.values()))
        if found and self._decimal_mark:
            return found[self._decimal_mark]
        if found and "." in cell and (self.separator == "," or not self._proven_marks):
            return found["."]
        where = f"{self.place(index)}, column {self.column(name)!r}: {cell[:40]!r}"
        if found:
            raise InputError(
                f"{where} may be {found['.']:g} or {found[',']:g}",
                "Save the table with one decimal mark and no thousands separators.",
            )
        raise InputError(f"{where} is not a number", "Correct the cell, or leave it empty.")

    @cached_property
    def _proven_marks(self) -> set[str]:
        step = 1 + len(self.rows) * len(self.columns) // 10_000
        return _marks(cell for row in self.rows[::step] for cell in row)

    @cached_property
    def _decimal_mark(self) -> str | None:
        return next(iter(self._proven_marks)) if len(self._proven_marks) == 1 else None

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.columns)}

    @cached_property
    def _by_key(self) -> dict[str, str]:
        return {column_key(name): name for name in reversed(self.columns)}
