"""A person's sheet of readings, respelt so that every row names its capture and its leaf."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

from leafscan.records.table import looks_numeric
from leafscan.records.tables import Table
from leafscan_training.labels_keys import HEADERS, cells, header, path_parts

_CAPTURE = re.compile(r"(img[ _-]?)?(\d{1,4})", re.IGNORECASE)
_LEAF = re.compile(r"(?:l|leaf|no|#)?[ ._#-]*(\d{1,6})\.?")


def is_unnamed(column: str) -> bool:
    return bool(re.fullmatch(r"column \d+", column))


def with_one_header(sheet: Table) -> Table:
    """`SPAD` in a merged cell above 1, 2 and 3 heads the columns SPAD 1, SPAD 2 and SPAD 3."""
    names, below = list(sheet.columns), sheet.rows[0] if len(sheet) > 1 else []
    counted = False
    for at, cell in enumerate(below):
        counts_on = at > 0 and cell.isdecimal() and below[at - 1] == f"{float(cell) - 1:g}"
        if cell == "1" and below[at + 1 : at + 2] == ["2"] and is_unnamed(names[at + 1]):
            title, counted = names[at], True
            names[at] = f"{title} 1"
        elif counted and counts_on and is_unnamed(names[at]):
            names[at] = f"{title} {cell}"
        elif cell and is_unnamed(names[at]) and not looks_numeric(cell):
            names[at] = cell
        elif cell:
            return sheet
    if not counted or len(set(names)) < len(names):
        return sheet
    return replace(sheet, columns=names, rows=sheet.rows[1:], lines=sheet.lines[1:])


def tidied(sheet: Table, table: Table, readings: Sequence[str], notes: list[str]) -> Table:
    """The rows stay in their order. `readings` are the columns that are never filled in."""
    sheet = _with_file_column(sheet, table)
    frame, leaf = header(sheet, "scan") or header(sheet, "file"), header(sheet, "leaf")
    if frame is None:
        return sheet
    if frame == header(sheet, "file"):
        sheet = _changed(sheet, {frame: _capture_names(sheet.texts(frame), table)})
    if leaf is None:
        return sheet
    numbers, as_regions = cells(sheet, "leaf"), header(table, "leaf") == table.find("region")
    if as_regions:
        numbers = [found[1] if (found := _LEAF.fullmatch(n)) else n for n in numbers]
    frames, numbers = _filled_down(sheet.texts(frame), numbers)
    if as_regions:
        numbers = _counted_within(frames, numbers)
    elif all(cells(sheet, "leaf")):
        numbers = sheet.texts(leaf)
    sheet = _changed(sheet, {frame: frames, leaf: numbers})
    merged = _merged_columns(sheet, frames, {frame, leaf, *readings})
    if merged:
        notes.append(f"An empty cell of {' or '.join(merged)} was read as the one above it.")
    return _changed(sheet, merged)


def _changed(sheet: Table, columns: Mapping[str, list[str]]) -> Table:
    every = {name: sheet.texts(name) for name in sheet.columns} | dict(columns)
    return replace(sheet, columns=[*every], rows=[*map(list, zip(*every.values(), strict=True))])


def _with_file_column(sheet: Table, table: Table) -> Table:
    """People head their captures Scan, Tray or Sample."""
    scan, files = header(sheet, "scan"), header(table, "file")
    if files is None:
        return sheet
    named = header(sheet, "file") or sheet.find("file")
    if scan and {*cells(sheet, "scan")} & {*cells(table, "scan")} <= {""}:
        if not named:
            name = "file"
        elif sheet.find(*HEADERS["scan"]):
            name = scan  # the ids of other scans, whose files may well have the same names
        else:
            name = f"{scan} (sheet)"  # the person's own count
        return replace(sheet, columns=[name if c == scan else c for c in sheet.columns])
    if scan or named:
        return sheet
    # Without leaf numbers, a plant or an id may stand for several files, and is joined as such.
    numbered = header(sheet, "leaf") and table.find("region")
    if numbered or not any(header(sheet, role) for role in ("id", "plant", "plot")):
        stems = {path_parts(path)[-1:] for path in table.texts(files)}
        for column in sheet.columns:
            texts = sheet.texts(column)
            names = [name for name in _capture_names(texts, table) if name]
            fit = [n for n in names if not looks_numeric(n) and path_parts(n)[-1:] in stems]
            worded = not all(looks_numeric(text) for text in texts if text)
            if worded and 2 * len(fit) > len(names) and not table.find(column):
                return _changed(sheet, {"file": texts})
    return sheet


def _capture_names(names: list[str], table: Table) -> list[str]:
    """IMG 7 and 0007 are IMG_0007. A bare 7 may be the person's own count, which can be one off."""
    files = header(table, "file")
    paths = map(path_parts, table.texts(files) if files else ())
    stems = [path[-1] if path else "" for path in paths]
    known = set(stems)
    found = {name: match for name in names if (match := _CAPTURE.fullmatch(name))}
    full = {name: f"img_{int(match[2]):04}" for name, match in found.items()}
    with_leaves = {stem for stem, leaf in zip(stems, cells(table, "leaf"), strict=False) if leaf}
    all_listed = set(full.values()) == with_leaves
    sure = {
        name: full[name].upper()
        for name, match in found.items()
        if (match[1] or len(match[2]) == 4 or all_listed)
        and full[name] in known
        and name.casefold() not in known
    }
    return [sure.get(name, name) for name in names]


def _filled_down(frames: list[str], numbers: list[str]) -> tuple[list[str], list[str]]:
    """A capture that is named once, as in merged cells, holds while the leaf numbers rise.

    Where a leaf has a row for each reading, it may be numbered once too.
    """
    rows = [[*pair] for pair in zip(frames, numbers, strict=True)]
    again = [row[0] in ("", above[0]) and row[1] in ("", above[1]) for above, row in pairwise(rows)]
    has_repeats = sum(again) >= 0.4 * len(rows)
    for (above, row), same_leaf in zip(pairwise(rows), again, strict=True):
        if has_repeats and same_leaf:
            row[:] = above
        elif above[1].isdecimal() and row[1].isdecimal() and float(row[1]) > float(above[1]):
            row[0] = row[0] or above[0]
    return [row[0] for row in rows], [row[1] for row in rows]


def _counted_within(frames: list[str], numbers: list[str]) -> list[str]:
    """Leaves that are counted on through all captures, counted from 1 in each."""
    held = defaultdict(set)
    for frame, number in zip(frames, numbers, strict=True):
        if frame and number.isdecimal():
            held[frame].add(float(number))
    spans = sorted((min(found), max(found)) for found in held.values())
    if len(spans) < 3 or any(low <= high for (_, high), (low, _) in pairwise(spans)):
        return numbers
    return [
        f"{float(number) - min(held[frame]) + 1:g}" if frame and number.isdecimal() else number
        for frame, number in zip(frames, numbers, strict=True)
    ]


def _merged_columns(sheet: Table, frames: list[str], kept: set[str]) -> dict[str, list[str]]:
    """Columns such as a treatment, filled in the first row and then only where a capture starts."""
    continues = [False, *(above == frame for above, frame in pairwise(frames))]
    merged = {}
    for column in sheet.columns:
        texts = sheet.texts(column)
        within = [text for text, goes_on in zip(texts, continues, strict=True) if goes_on]
        if column not in kept and texts[0] and any(texts[1:]) and within and not any(within):
            for row in range(1, len(texts)):
                texts[row] = texts[row] or texts[row - 1]
            merged[column] = texts
    return merged
