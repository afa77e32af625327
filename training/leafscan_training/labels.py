"""Joining a sheet of readings to the measured rows, and refusing where that would be a guess."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from leafscan.errors import InputError
from leafscan.measure.bands import wavelength_of
from leafscan.records.entries import counted
from leafscan.records.tables import Table
from leafscan_training.dataset_notes import lines, some
from leafscan_training.labels_keys import HEADERS, cells, header, match_files, names_in_paths, plain

Key = tuple[str, ...]


@dataclass(frozen=True)
class Match:
    """What one label describes: the table's rows to combine, and the sheet's rows to average."""

    name: str
    rows: list[int]
    readings: list[int]


def rows_by(keys: Iterable[Key]) -> dict[Key, list[int]]:
    found = defaultdict(list)
    for row, key in enumerate(keys):
        found[key].append(row)
    return dict(found)


def join(table: Table, sheet: Table, has_reading: np.ndarray, notes: list[str]) -> list[Match]:
    keys = _key_columns(table, sheet)
    level = next(iter(keys))
    if level in ("scan", "file"):
        _check_leaves(table, sheet, keys, has_reading)
    else:
        _add_telling_columns(table, sheet, keys)
    ours = rows_by(zip(*(pair[0] for pair in keys.values()), strict=True))
    theirs = rows_by(zip(*(pair[1] for pair in keys.values()), strict=True))
    by = " and ".join(keys)
    spelt = [sheet.texts((name in HEADERS and header(sheet, name)) or name) for name in keys]
    matches, unmatched = [], []
    for key, rows in theirs.items():
        readings = [row for row in rows if has_reading[row]]
        if readings and key[0] and key in ours:
            name = " ".join(filter(None, (texts[rows[0]] for texts in spelt)))
            matches.append(Match(name, ours[key], readings))
        else:
            unmatched += readings
    if not matches:
        raise InputError(
            f"No reading in {sheet.name} fits a row of {table.name} by {by}: the sheet has "
            f"{some(map(' '.join, theirs), 2)}, and the table {some(map(' '.join, ours), 2)}",
            "Name each file as its folder does, such as IMG_0007."
            if level == "file"
            else "Use the same names in both, and write dates like 2025-06-30.",
        )
    if level not in ("scan", "file"):
        _check_one_subject(table, sheet, matches, set(keys))
    notes.append(f"{sheet.name} was joined by {by}.")
    if unmatched:
        notes.append(
            f"Unused, with no such {level} in {table.name}: {counted(len(unmatched), 'reading')} "
            f"({lines(sheet, sorted(unmatched))})."
        )
    # In the table's order, so that sorting the sheet does not change the folds.
    return sorted(matches, key=lambda match: match.rows[0])


def _key_columns(table: Table, sheet: Table) -> dict[str, tuple[list[str], list[str]]]:
    """The table's and the sheet's cells for each part of the key. The first must be filled."""
    shared = [role for role in HEADERS if header(table, role) and header(sheet, role)]
    if "scan" in shared or "file" in shared:
        roles = ["scan" if "scan" in shared else "file", "leaf"]
    elif "id" in shared:
        roles = ["id", "plant", "plot"]
    else:
        # A plant's third leaf is not the third region of a scan.
        numbered_alike = header(table, "leaf") != table.find("region")
        roles = ["plant", "plot", *["leaf"] * numbered_alike]
    keys = {
        role: match_files(table, sheet)
        if role == "file"
        else (cells(table, role), cells(sheet, role))
        for role in roles
        if role in shared
    }
    if keys:
        return keys
    if (first := table.find(sheet.columns[0])) and not wavelength_of(first):
        ours, theirs = ([*map(plain, side.texts(first))] for side in (table, sheet))
        if len(set(ours)) == len(ours):
            return {first: (ours, theirs)}
    for role in ("plant", "plot", "id"):
        if header(table, "file") and header(sheet, role):
            names = cells(sheet, role)
            if any(found := names_in_paths(table, set(names))):
                return {role: (found, names)}
    raise InputError(
        f"{sheet.name} ({some(sheet.columns)}) has no column that names rows of {table.name}",
        "Head the column of file names `file`, and the leaf numbers `leaf`. Or give both tables "
        "a column scan, sample_id, plant or plot.",
    )


def _check_leaves(
    table: Table, sheet: Table, keys: dict[str, tuple[list[str], list[str]]], used: np.ndarray
) -> None:
    """If a person and the scanner count a scan's leaves differently, the numbers have shifted."""
    level = next(iter(keys))
    ours, theirs = (rows_by(zip(side)) for side in keys[level])
    regions, numbers = cells(table, "leaf"), cells(sheet, "leaf")
    spelt, wrong = sheet.texts(header(sheet, level) or ""), []
    nameless = {row - 1 for row in theirs.get(("",), ()) if used[row]}
    for key, rows in theirs.items():
        if key not in ours or not key[0] or not used[rows].any():
            continue
        found, listed = {regions[row] for row in ours[key]}, {numbers[row] for row in rows}
        if found == {""}:  # no leaf was found, or the table does not number them
            continue
        if "leaf" in keys:
            agree, sheet_has = found == listed, f"leaves {some(sorted(listed, key=_natural), 12)}"
        else:
            # Readings with no name, right below, are the file's other leaves.
            alone = used[rows].sum() == 1 and rows[-1] not in nameless
            agree = len(found) == 1 or (level == "file" and alone)
            readings = "readings" if rows[-1] in nameless else counted(len(rows), "reading")
            sheet_has = f"{readings} and no leaf number"
        if not agree:
            wrong.append(
                f"{level} {spelt[rows[0]]} has {counted(len(found), 'region')}, and the sheet "
                f"{sheet_has} ({lines(sheet, rows)})"
            )
    if wrong:
        raise InputError(
            f"Readings cannot be matched to leaves: {'; '.join(wrong[:4])}"
            + (f"; and {len(wrong) - 4} more" if len(wrong) > 4 else ""),
            "Compare with the overlay, and give every leaf a row with its number in a column "
            "`leaf`. Leave the reading empty for a leaf that has none. For readings of whole "
            "scans, train on `export --by scan`.",
        )


def _natural(text: str) -> tuple[int, str]:
    return len(text), text


def _add_telling_columns(
    table: Table, sheet: Table, keys: dict[str, tuple[list[str], list[str]]]
) -> None:
    """Plant 1 of each block, or a plot on each date, is a subject of its own."""
    roles = {table.find(name) for names in HEADERS.values() for name in names}
    roles |= {header(table, role) for role in HEADERS}
    pairs = {
        column: ([*map(plain, table.texts(column))], [*map(plain, sheet.texts(column))])
        for column in sheet.columns
        if table.find(column) not in {*roles, None} and all(sheet.texts(column))
    }
    if header(table, "day") and header(sheet, "day"):
        pairs["day"] = cells(table, "day"), cells(sheet, "day")
    for name, (ours, theirs) in pairs.items():
        key = [pair[0] for pair in keys.values()]
        splits_rows = len({*zip(*key, ours, strict=True)}) > len({*zip(*key, strict=True)})
        other = [pair[1] for pair in keys.values()]
        splits_sheet = len({*zip(*other, theirs, strict=True)}) > len({*zip(*other, strict=True)})
        if (splits_rows or splits_sheet) and (name == "day" or {*ours} >= {*theirs}):
            keys[name] = ours, theirs


def _check_one_subject(table: Table, sheet: Table, matches: list[Match], keyed: set[str]) -> None:
    """One label must not stretch over several plots or days, nor several days' over one row."""
    for role in sorted({"plot", "day"} - keyed):
        for side, other in ((table, sheet), (sheet, table)):
            values = cells(side, role)
            for match in matches:
                rows = match.rows if side is table else match.readings
                if len(found := sorted({values[row] for row in rows} - {""})) > 1:
                    raise InputError(
                        f"{match.name!r} stands for several {role}s ({some(found)}) in "
                        f"{lines(side, rows)}, and {other.name} does not say which is meant",
                        f"Add a column `{HEADERS[role][0]}` to {other.name}.",
                    )
