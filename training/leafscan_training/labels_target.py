"""The value to learn, for each row of a sheet: one column, repeats, or two masses."""

import re
from collections import Counter

import numpy as np

from leafscan.errors import InputError
from leafscan.predict.model import UNKNOWN
from leafscan.records.entries import counted
from leafscan.records.table import column_key
from leafscan.records.tables import Table
from leafscan_training.dataset_notes import lines
from leafscan_training.labels_repeats import (
    holds_numbers,
    is_spad,
    is_water,
    read_repeats,
    reading_columns,
)

_MASS = r"(?:leaf_)?(?:{word}(?:_?(?:mass|weight|wt))?|{letter}[wm])(?:_?\(?(m?g|kg)\)?)?"
_UNITS = {"spad": "SPAD", "pct": "%", "ug_cm2": "µg/cm²", "g_cm2": "g/cm²", "mg_g": "mg/g"}


def read_target(
    table: Table, target: str, as_classes: bool, notes: list[str]
) -> tuple[np.ndarray, np.ndarray, str]:
    """Each row's value (NaN or "" for none), the number of readings behind it, and the unit."""
    columns = reading_columns(table, target)
    if not columns:
        water = _water_from_masses(table, target, notes)
        return water, np.isfinite(water).astype(float), "%"
    filled = [column for column in columns if any(table.texts(column))]
    if filled and (as_classes or not any(holds_numbers(table, column) for column in filled)):
        names = _class_names(table, filled[0], notes)
        return names, (names != "").astype(float), ""
    readings = read_repeats(table, columns, target, notes)
    _note_slips(table, target, readings, notes)
    if len(filled) > 1:
        notes.append(f"The readings in {', '.join(filled)} were averaged.")
    count = np.isfinite(readings).sum(axis=0).astype(float)
    key = "_spad" if is_spad(target) else f"_{column_key(target)}"
    unit = next((unit for end, unit in _UNITS.items() if key.endswith(f"_{end}")), "")
    return np.nansum(readings, axis=0) / np.where(count > 0, count, np.nan), count, unit


def _class_names(table: Table, column: str, notes: list[str]) -> np.ndarray:
    """Spellings that differ in case or spacing are one class, under the commonest of them."""
    marked, texts = set(table.marked_missing(column)), table.texts(column)
    cells = [
        "" if line in marked and cell.casefold() != "none" else " ".join(cell.split())
        for line, cell in zip(table.lines, texts, strict=True)
    ]
    if rows := [row for row, cell in enumerate(cells) if texts[row] and not cell]:
        word = texts[rows[0]]
        notes.append(f"{word!r} in column {column!r} is no reading: {lines(table, rows)}.")
    spelling = {UNKNOWN: ""}
    for cell, _ in Counter(cells).most_common():
        spelling.setdefault(cell.casefold(), cell)
    return np.array([spelling[cell.casefold()] for cell in cells], dtype=str)


def _note_slips(table: Table, target: str, readings: np.ndarray, notes: list[str]) -> None:
    """A lost decimal mark, such as 453 for 45.3, would bend the whole model."""
    if np.isfinite(readings).sum() >= 10:
        low, high = np.nanquantile(readings, [0.1, 0.9])
        far = np.abs(readings - (low + high) / 2) > 6 * (high - low)
        if high > low and (rows := np.flatnonzero(far.any(axis=0)).tolist()):
            notes.append(
                f"Check {target!r} in {lines(table, rows)}: {readings[far][0]:g} is far from the "
                f"other readings, most of which lie between {low:g} and {high:g}. It was kept."
            )


def _water_from_masses(table: Table, target: str, notes: list[str]) -> np.ndarray:
    """Water as percent of fresh mass."""
    masses = {}
    for word in ("fresh", "dry"):
        pattern = re.compile(_MASS.format(word=word, letter=word[0]))
        for column in table.columns:
            if match := pattern.fullmatch(column_key(column)):
                masses[word] = column, {"mg": 1e-3, "kg": 1e3}.get(match[1], 1.0)
    if len(masses) < 2 or not is_water(target):
        table.column(target)  # raises, and names the nearest column
    fresh, dry = (np.array(table.floats(column)) * grams for column, grams in masses.values())
    fresh_name, dry_name = (column for column, _ in masses.values())
    if wrong := np.flatnonzero((dry <= 0) | (dry > fresh)).tolist():
        raise InputError(
            f"{dry_name!r} is not between 0 and {fresh_name!r} in {counted(len(wrong), 'row')}: "
            f"{lines(table, wrong)}",
            "Correct the masses, or leave them empty.",
        )
    notes.append(f"{target} is 100 × ({fresh_name} − {dry_name}) / {fresh_name}.")
    return 100 * (fresh - dry) / fresh
