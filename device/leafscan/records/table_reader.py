"""Reading CSV and Excel files as people save them: any separator, a title above the header."""

import csv
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, time
from io import BytesIO, StringIO
from itertools import chain, islice
from pathlib import Path
from typing import Any

from leafscan.errors import InputError
from leafscan.records.table import Table, looks_numeric

_HEAD = 60  # records that the separator and the header are judged from
_EMPTY_ROWS = 1 << 20  # that Excel may leave under a table
_GUARDED = re.compile(r"'+[=+\-@]")
_SMALL_NUMBER = re.compile(r"[+-]?\d{1,2}(?:[.,]\d+)?")  # so never a wavelength
_SUMMARY = re.compile(r"(?:(?:grand )?total|sum|mean|average|合计|总计|平均值?):?", re.IGNORECASE)
_SAVE_AS = "Save it as .xlsx or as CSV UTF-8."

Record = tuple[int, list[str]]  # a line number and its cells


@dataclass(frozen=True)
class Limits:
    bytes: int = 500_000_000  # of a text file, or of a workbook once unpacked
    cells: int = 50_000_000
    rows: int = 5_000_000

    def check(self, name: str, size: int = 0, cells: int = 0, rows: int = 0) -> None:
        if size > self.bytes:
            limit = f"{self.bytes / 1e6:g} MB"
        elif cells > self.cells:
            limit = f"{self.cells:,} cells"
        elif rows > self.rows:
            limit = f"{self.rows:,} rows"
        else:
            return
        raise InputError(f"{name} holds more than {limit}", "Split the table.")


LIMITS = Limits()


def read_table(path: Path | str, limits: Limits = LIMITS) -> Table:
    """A CSV, tab-separated or .xlsx file. Of a workbook, the first visible sheet with a table."""
    path = Path(path)
    try:
        limits.check(path.name, path.stat().st_size)
        with path.open("rb") as stream:  # a read reserves all that it asks for; a pipe has no size
            content = stream.read(-1 if path.is_file() else limits.bytes + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}", "Check the name.") from error
    limits.check(path.name, len(content))
    if content.startswith(b"PK\x03\x04"):
        return _read_workbook(path.name, content, limits)
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path.name} is neither UTF-8 text nor .xlsx", _SAVE_AS) from error
    if "\0" in text:
        raise InputError(f"{path.name} is neither UTF-8 text nor .xlsx", _SAVE_AS)
    separator = _separator(text[:2_000_000])
    # Counted before they are parsed, as cells take far more memory than their text.
    ends = max(text.count("\n"), text.count("\r"))
    limits.check(path.name, cells=text.count(separator) + ends, rows=ends - _EMPTY_ROWS)
    try:
        return _table(path.name, _records(text, separator, strict=True), limits, separator)
    except csv.Error as error:
        raise InputError(f"{path.name}, {error}", "Look for an unclosed quote there.") from error


def _records(text: str, separator: str, strict: bool = False) -> Iterator[Record]:
    reader = csv.reader(StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    guarded, line = "'" in text, 1
    try:
        for cells in reader:
            if strict and reader.line_num > line + 1 and _swallows_rows(cells, separator):
                raise csv.Error("a quoted cell runs over several rows")
            cells = list(map(str.strip, cells))
            if guarded:
                cells = [cell[1:] if _GUARDED.match(cell) else cell for cell in cells]
            if any(cells):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        if strict:
            raise csv.Error(f"line {line}: {error}") from error


def _swallows_rows(cells: list[str], separator: str) -> bool:
    """A quote that was never closed takes the rest of the file, line end and all."""
    return cells[-1].endswith(("\n", "\r")) and separator in cells[-1]


def _separator(text: str) -> str:
    """The one under which most records fit the header. Commas also mark decimals, so lose ties."""

    def fit(separator: str) -> int:
        head = [cells for _, cells in islice(_records(text, separator), _HEAD)]
        if not head:
            return 0
        start = _header_index(head)
        if len(head[start]) == 1:  # a single column of numbers may hold decimal commas
            name, *below = (cells[0] for cells in head[start:])
            return len(head) if "," not in name and below and all(map(looks_numeric, below)) else 0
        return sum(len(cells) > 1 and _extent(cells) <= len(head[start]) for cells in head[start:])

    return max("\t;,|", key=fit)


def _extent(cells: list[str]) -> int:
    return next(len(cells) - skipped for skipped, cell in enumerate(reversed(cells)) if cell)


def _header_index(head: list[list[str]]) -> int:
    """The first of the widest records above the data. Titles and notes are narrower."""
    extents = [0 if cells[0].startswith("# ") else _extent(cells) for cells in head]
    usual = sorted(extents)[len(extents) // 2]
    for index, cells in enumerate(head):
        if extents[index] >= max(usual, 2) and any(map(_SMALL_NUMBER.fullmatch, cells)):
            widest = max(extents[:index], default=0)
            return extents.index(widest) if widest > max(1, extents[index] // 2) else index
    return next(index for index, extent in enumerate(extents) if extent >= usual)


def _table(name: str, records: Iterator[Record], limits: Limits, separator: str = ",") -> Table:
    head = list(islice(records, _HEAD))
    if not head:
        raise InputError(f"{name} is empty", "It needs a header and at least one row.")
    start = _header_index([cells for _, cells in head])
    header = head[start][1]
    width = len(header)
    rows: list[list[str]] = []
    lines = []
    for line, cells in chain(head[start + 1 :], records):
        if any(cells[width:]):
            raise InputError(
                f"{name}, line {line} has more cells than the header in line {head[start][0]}",
                "Give every column a name, and quote cells that hold the separator.",
            )
        if len(cells) != width:
            cells = cells[:width] + [""] * (width - len(cells))
        is_comment = cells[0].startswith("# ") and width > 1 and not any(cells[1:])
        if cells != header and not is_comment:  # files joined end to end repeat their header
            rows.append(cells)
            lines.append(line)
            limits.check(name, cells=len(rows) * width, rows=len(rows))
    if len(rows) > 1 and _is_summary(rows[-1]):
        del rows[-1], lines[-1]
    if len(rows) > 1 and _is_units(rows[0], rows[1]):
        del rows[0], lines[0]
    used = [i for i, title in enumerate(header) if title or any(row[i] for row in rows)]
    if len(used) < width:
        rows = [[row[i] for i in used] for row in rows]
    columns = [" ".join(header[i].split()) or f"column {i + 1}" for i in used]
    title, count = Counter(columns).most_common(1)[0]
    if count > 1:
        raise InputError(f"{name} has {count} columns named {title!r}", "Give each its own name.")
    return Table(name, columns, rows, lines, separator)


def _is_summary(cells: list[str]) -> bool:
    label, *rest = filter(None, cells)
    return bool(rest and _SUMMARY.fullmatch(label)) and all(map(looks_numeric, rest))


def _is_units(cells: list[str], below: list[str]) -> bool:
    """A second header line: no name in its first cell, and only short words above numbers."""
    above_numbers = [a for a, b in zip(cells, below, strict=True) if a and looks_numeric(b)]
    return (
        bool(above_numbers)
        and (cells[0] in ("", "-") or cells[0].startswith(("(", "[")))
        and not any(looks_numeric(cell) or len(cell) > 20 for cell in cells)
    )


def _read_workbook(name: str, content: bytes, limits: Limits) -> Table:
    from zipfile import ZipFile

    import openpyxl

    try:
        unpacked = sum(part.file_size for part in ZipFile(BytesIO(content)).infolist())
        limits.check(name, unpacked)
        with warnings.catch_warnings(action="ignore"):  # about styles, which are not read
            book = openpyxl.load_workbook(BytesIO(content), read_only=True, data_only=True)
            tables = (_sheet_records(s) for s in book.worksheets if s.sheet_state == "visible")
            first: list[Record] = []
            for records in tables:
                head = list(islice(records, _HEAD))
                if len(head) > 1 and any(sum(map(bool, cells)) > 1 for _, cells in head):
                    return _table(name, chain(head, records), limits)
                first = first or [*head, *islice(records, limits.rows)]
            return _table(name, iter(first), limits)
    except InputError:
        raise
    except Exception as error:  # openpyxl passes on whatever zip and XML parsing raise
        raise InputError(f"{name} is not a readable .xlsx workbook", _SAVE_AS) from error


def _sheet_records(sheet: Any) -> Iterator[Record]:
    sheet.reset_dimensions()  # some programs state a wrong size
    rows: Iterable[Any] = sheet.iter_rows()
    for line, row in enumerate(rows, 1):
        cells = [_cell_text(cell) for cell in row]
        if any(cells):
            yield line, cells


def _cell_text(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, float):
        return f"{value:.15g}"
    if isinstance(value, datetime):
        return (value.date() if value.time() == time() else value).isoformat()
    if type(value) is int and not cell.number_format.strip("0"):  # 7 shown as 007
        return str(value).zfill(len(cell.number_format))
    return str(value).strip()
