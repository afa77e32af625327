"""A leaf's repeated readings: the columns that hold them, and the cells that are no reading."""

import re
from dataclasses import replace
from itertools import takewhile

import numpy as np

from leafscan.records.entries import HIGHEST_SPAD
from leafscan.records.table import looks_numeric
from leafscan.records.tables import Table
from leafscan_training.dataset_notes import lines
from leafscan_training.labels_keys import words
from leafscan_training.labels_sheet import is_unnamed

_SAME = "value|reading|502|502_?plus|units?"  # `SPAD value` holds spad
_REPEAT = "reading|rep|replicate|measurement"
_MEAN = "mean|average|avg"
# Only for SPAD: chlorophyll a and b, or the water of two parts, are different traits.
_SPOT = "[a-e]|tip|apex|middle|mid|centre|center|base|left|right"
_BETWEEN = re.compile(r"\s*[/;]\s*|,\s+")
_FORMULA_ERROR = "#DIV/0!"
_NO_READING = (-999.0, -9999.0)  # what loggers and spectral libraries write for a blank
_SLIP = 8  # times the usual gap between a leaf's readings


def is_spad(target: str) -> bool:
    return bool(re.fullmatch(rf"spad(?:_?(?:{_SAME}))?", words(target)))


def is_water(target: str) -> bool:
    return bool(re.search("water|moisture|^l?wc", words(target)))


def reading_columns(table: Table, target: str) -> list[str]:
    """`spad`, or its repeats `spad_1`, `SPAD 2`, ..., or their mean, or else `reading_1`, ..."""
    keys = {column: words(column) for column in table.columns}
    stem = rf"{re.escape(words(target))}(?:_?(?:{_SAME}))?"

    def named(pattern: str) -> list[str]:
        return [column for column, key in keys.items() if re.fullmatch(pattern, key)]

    def numbered(pattern: str) -> list[str]:
        """From 10 up, only while the count goes on: spad_30 is a day."""
        found = {c: m[1] for c, key in keys.items() if (m := re.fullmatch(pattern, key))}
        run = list(takewhile({*found.values()}.__contains__, map(str, range(1, 100))))
        return [column for column, number in found.items() if len(number) == 1 or number in run]

    exact = table.find(target)
    single = [exact] if exact else named(stem)[:1]
    choices = [
        single and [*single, *_unnamed_beside(table, single[0])],
        numbered(rf"{stem}(?:_(?:{_REPEAT}|r|no))?(?<!\d)_?(\d\d?)"),
        named(rf"{stem}_(?:{_SPOT})") if is_spad(target) else [],
        named(rf"{stem}_(?:{_MEAN})|(?:{_MEAN})_{stem}")[:1],
    ]
    if not any(choices) and not is_water(target):  # that comes from masses, and not from a meter
        choices = [named("reading"), numbered(rf"(?:{_REPEAT})_?(\d\d?)")]
    filled = [columns for columns in choices if any(any(table.texts(c)) for c in columns)]
    return next(filter(None, [*filled, *choices]), [])


def _unnamed_beside(table: Table, column: str) -> list[str]:
    """One header over several columns leaves all but the first without a name."""
    after = takewhile(is_unnamed, table.columns[table.columns.index(column) + 1 :])

    def repeats(other: str) -> bool:
        if not (table.is_numeric(column) and table.is_numeric(other)):
            return False
        first, second = (_numbers(table, name, [])[0] for name in (column, other))
        both = np.isfinite(first + second)
        return bool(both.any() and np.median((abs(first - second) - abs(first) / 5)[both]) < 0)

    return list(takewhile(repeats, after))


def holds_numbers(table: Table, column: str) -> bool:
    """Whether most cells hold a number, or three or more of them: 1/2 may be a class."""
    parts = [_BETWEEN.split(cell) for cell in table.texts(column) if cell]
    several = sum(len(cell) > 2 and all(map(looks_numeric, cell)) for cell in parts)
    return table.is_numeric(column) or 2 * several > len(parts)


def read_repeats(table: Table, columns: list[str], target: str, notes: list[str]) -> np.ndarray:
    """(repeats, rows), with NaN for what is no reading."""
    readings = np.vstack([_numbers(table, column, notes) for column in columns])

    def drop(wrong: np.ndarray, note: str) -> None:
        if wrong.any():
            where = lines(table, np.flatnonzero(wrong.any(axis=0)).tolist())
            notes.append(f"{readings.T[wrong.T][0]:g} {note} {where}.")
            readings[wrong] = np.nan

    drop(np.isin(readings, _NO_READING), f"for {target!r} is no reading:")
    if is_spad(target):
        drop(readings >= HIGHEST_SPAD, "is more than a meter shows. Check the decimal mark in")
    drop(_slips(readings), "is far from its leaf's other readings, and was left out. Check")
    return readings


def _numbers(table: Table, column: str, notes: list[str]) -> np.ndarray:
    """A cell may hold several readings. A word, such as `torn`, holds none."""
    texts = table.texts(column)
    worded = [
        row
        for row, cell in enumerate(texts)
        if cell == _FORMULA_ERROR or (cell and not any(map(str.isdigit, cell)))
    ]
    if worded:
        word = texts[worded[0]]
        notes.append(f"{word!r} in column {column!r} is no reading: {lines(table, worded)}.")
    for row in worded:
        texts[row] = ""
    parts = [_BETWEEN.split(cell) for cell in texts]
    # Among single numbers, 35/2 and `35, 2` are slips of the finger.
    if table.is_numeric(column):
        parts = [cell if len(cell) > 2 else [text] for cell, text in zip(parts, texts, strict=True)]
    if not worded and all(len(cell) == 1 for cell in parts):
        return np.array([table.floats(column)])
    at, found = table.columns.index(column), []
    for repeat in range(max(map(len, parts))):
        rows = [
            [*row[:at], "".join(cell[repeat : repeat + 1]), *row[at + 1 :]]
            for row, cell in zip(table.rows, parts, strict=True)
        ]
        found.append(replace(table, rows=rows).floats(column))
    return np.array(found)


def _slips(readings: np.ndarray) -> np.ndarray:
    """3.52 or 53.2 beside 35.1 and 35.6. It takes two readings that agree to outvote one."""
    slips = np.zeros(readings.shape, dtype=bool)
    judged = np.isfinite(readings).sum(axis=0) >= 3
    if judged.sum() >= 5:
        own = readings[:, judged]
        middle = np.nanmedian(own, axis=0)
        gaps = np.abs(own - middle)
        usual = np.median(np.nanmax(gaps, axis=0))
        far = gaps > np.maximum(_SLIP * usual, np.abs(middle) / 4)
        far |= (gaps > _SLIP / 2 * usual) & (own < middle / 5)  # a pale leaf's decimal mark
        slips[:, judged] = far & (far.sum(axis=0) == 1) & (usual > 0)
    return slips
