"""Writing rows as an aligned table, CSV, JSON Lines or Excel, in flat memory."""

import csv
import re
import shutil
import sys
import unicodedata
from codecs import BOM_UTF8
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from io import StringIO
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, BinaryIO

import msgspec

from leafscan.errors import InputError, StorageError, UsageError
from leafscan.files import replacing
from leafscan.records.encoding import ENCODER
from leafscan.results import Cell, Row

EXCEL_ROWS = 1_048_575
EXCEL_COLUMNS = 16_384
_ENDINGS = {".csv": "csv", ".jsonl": "jsonl", ".ndjson": "jsonl", ".xlsx": "xlsx"}
_RUNS = re.compile(r"(?!-\d*\.?\d+(?:[eE][+-]?\d+)?\Z)\s*'*[=+\-@]")

Cells = Callable[[], Iterator[list[Cell]]]  # each call goes through the rows again


def write_rows(
    rows: Iterable[Row],
    format: str | None = None,
    out: Path | None = None,
    columns: Sequence[str] | None = None,
) -> None:
    """Write to `out` or standard output. Without `columns`, all that the rows have."""
    format = format or (_ENDINGS.get(out.suffix.lower()) if out else None) or "table"
    if out and out.suffix.lower() == ".xlsx":
        format = "xlsx"
    if format == "xlsx" and out is None:
        raise UsageError("An Excel workbook needs a file", "Add --out NAME.xlsx.")
    with output(out) as stream:
        write_stream(stream, rows, format, columns, is_file=out is not None)


def write_stream(
    stream: BinaryIO,
    rows: Iterable[Row],
    format: str,
    columns: Sequence[str] | None = None,
    is_file: bool = True,
) -> None:
    if columns is not None:
        rows = ({name: row.get(name) for name in columns} for row in rows)
    if format == "jsonl":
        for row in rows:
            stream.write(ENCODER.encode(row) + b"\n")
            if not is_file:
                stream.flush()
        return
    with _spooled(rows) as (found, cells, is_ascii):
        names = list(dict.fromkeys(columns)) if columns is not None else found
        if format == "xlsx":
            _write_xlsx(stream, names, cells)
        elif names and format == "csv":
            if is_file and not is_ascii:  # without the mark, Excel garbles what is not ASCII
                stream.write(BOM_UTF8)
            _write_csv(stream, names, cells)
        elif names:
            _write_aligned(stream, names, cells)


@contextmanager
def output(out: Path | None) -> Iterator[BinaryIO]:
    """Standard output, or a file that takes its name only once it is whole."""
    if out is None:
        sys.stdout.flush()
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    elif out.is_dir():
        raise StorageError(f"{out} is a folder", "Give --out a file's name.")
    elif out.exists() and (out.is_symlink() or not out.is_file()):  # such as /dev/stdout
        with out.open("wb") as stream:
            yield stream
    else:
        out.parent.mkdir(parents=True, exist_ok=True)
        with replacing(out) as stream:
            yield stream


@contextmanager
def _spooled(rows: Iterable[Row]) -> Iterator[tuple[list[str], Cells, bool]]:
    """Park the rows on disk, since the header must name the columns of the last row too."""
    columns: list[str] = []
    known: set[str] = set()
    is_ascii = True
    with TemporaryFile() as spool:
        for row in rows:
            if not known.issuperset(row):
                _add_columns(columns, row)
                known.update(row)
            line = ENCODER.encode(row)
            is_ascii = is_ascii and line.isascii()
            spool.write(line + b"\n")

        def cells() -> Iterator[list[Cell]]:
            spool.seek(0)
            return (list(map(row.get, columns)) for row in map(msgspec.json.decode, spool))

        yield columns, cells, is_ascii


def _add_columns(columns: list[str], row: Row) -> None:
    """Put each new name in front of the known one that follows it in the row."""
    known = set(columns)
    waiting: dict[str, list[str]] = {}
    run: list[str] = []
    for name in row:
        if name in known:
            waiting[name], run = run, []
        else:
            run.append(name)
    columns[:] = [new for name in columns for new in (*waiting.get(name, []), name)] + run


def _write_csv(stream: BinaryIO, names: list[str], cells: Cells) -> None:
    rows: Iterator[Sequence[Cell]] = chain([names], cells())
    while batch := list(islice(rows, 200)):
        text = StringIO()
        csv.writer(text).writerows(
            [f"'{cell}" if type(cell) is str and _RUNS.match(cell) else cell for cell in row]
            for row in batch
        )
        stream.write(text.getvalue().encode())


def _shown(cell: Cell) -> str:
    if isinstance(cell, float):
        return f"{cell:.4g}" if abs(cell) < 1000 else f"{cell:.0f}"
    text = "" if cell is None else str(cell)
    return text if text.isprintable() else repr(text)[1:-1]


def _width(text: str) -> int:
    return sum(1 + (unicodedata.east_asian_width(letter) in "WF") for letter in text)


def _write_aligned(stream: BinaryIO, names: list[str], cells: Cells) -> None:
    exact = [position for position, name in enumerate(names) if name in ("latitude", "longitude")]
    widths = [0] * len(names)
    with TemporaryFile() as spool:
        for row in chain([list[Cell](names)], cells()):
            for position in exact:
                row[position] = row[position] and str(row[position])
            line = list(map(_shown, row))
            width = len if "".join(line).isascii() else _width
            widths = list(map(max, widths, map(width, line)))
            spool.write(ENCODER.encode(line) + b"\n")
        spool.seek(0)
        for encoded in spool:
            line, room = msgspec.json.decode(encoded), widths
            if not encoded.isascii():
                room = [w + len(text) - _width(text) for text, w in zip(line, widths, strict=True)]
            stream.write("  ".join(map(str.ljust, line, room)).rstrip().encode() + b"\n")


@contextmanager
def worksheet(stream: BinaryIO, names: Sequence[str]) -> Iterator[tuple[Any, Any]]:
    """An XlsxWriter workbook and its one sheet, headed by `names`. Text stays text in it."""
    import xlsxwriter

    if len(names) > EXCEL_COLUMNS:
        raise InputError(f"Excel holds at most {EXCEL_COLUMNS:,} columns", "Write CSV instead.")
    with TemporaryFile() as packed:
        with xlsxwriter.Workbook(packed, {"constant_memory": True, "use_zip64": True}) as book:
            sheet = book.add_worksheet("leafscan")
            sheet.freeze_panes(1, 0)
            bold = book.add_format({"bold": True})
            for position, name in enumerate(names):
                sheet.set_column(position, position, max(11, _width(name) + 2))
                sheet.write_string(0, position, name, bold)
            yield book, sheet
        packed.seek(0)
        shutil.copyfileobj(packed, stream)


def write_sheet_row(sheet: Any, line: int, row: Iterable[Cell]) -> None:
    if line > EXCEL_ROWS:
        raise InputError(
            f"Excel holds at most {EXCEL_ROWS:,} rows", "Write CSV, or choose fewer scans."
        )
    for position, cell in enumerate(row):
        if isinstance(cell, str):
            if cell.startswith("<r>") and cell.endswith("</r>"):  # XlsxWriter takes it for markup
                cell += " "
            if cell:
                sheet.write_string(line, position, cell)
        elif cell is not None:
            sheet.write_number(line, position, cell)


def _write_xlsx(stream: BinaryIO, names: list[str], cells: Cells) -> None:
    with worksheet(stream, names) as (_, sheet):
        for line, row in enumerate(cells(), 1):
            write_sheet_row(sheet, line, row)
