"""A sample is one label with the rows that it describes: a leaf, a plant or a plot."""

import re
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from leafscan.errors import InputError
from leafscan.measure import photo_features
from leafscan.measure.bands import wavelength_of
from leafscan.measure.indices import INDICES
from leafscan.predict.inputs import Measured
from leafscan.records.entries import counted
from leafscan.records.table import column_key
from leafscan.records.tables import Table
from leafscan_training.dataset_notes import lines, some
from leafscan_training.labels import join, rows_by
from leafscan_training.labels_keys import cells, header, identities

_DERIVED = re.compile(r".+_(?:pred|low|high|probability|model|sd|uncorrected|correction)")


@dataclass(frozen=True)
class Sample:
    name: str
    rows: list[int]  # of the table
    readings: list[int]  # rows of the sheet
    value: float | str


def samples_of_sheet(
    table: Table, sheet: Table, values: np.ndarray, counts: np.ndarray, notes: list[str]
) -> list[Sample]:
    matches = join(table, sheet, counts > 0, notes)
    if repeated := [match for match in matches if len(match.readings) > 1]:
        notes.append(
            f"Repeated readings were averaged for {some(match.name for match in repeated)} "
            f"({lines(sheet, [row for match in repeated for row in match.readings])})."
        )
    return [
        Sample(m.name, m.rows, m.readings, _agreed(sheet, m.name, m.readings, values, counts))
        for m in matches
    ]


def samples_of_rows(
    table: Table,
    target: str,
    measured: Measured,
    values: np.ndarray,
    counts: np.ndarray,
    notes: list[str],
) -> list[Sample]:
    """Each row that has a reading. Rows with one id and the same measurements are repeats."""
    samples = _plants_and_plots(table, target, values, counts)
    taken = {row for sample in samples for row in sample.rows}
    frame = header(table, "scan") or header(table, "file")
    own = header(table, "id") or header(table, "leaf") or frame
    ids = identities(table, own) if own else [None] * len(table)
    headers = [own] if own else []
    if own and not header(table, "id"):
        headers = list(dict.fromkeys([frame or header(table, "plant") or own, own]))
    names = [" ".join(parts).strip() for parts in zip(*map(table.texts, headers), strict=True)]
    numbers = np.column_stack([measured.reflectance, *measured.features.values()])
    read = [row for row in np.flatnonzero(counts).tolist() if row not in taken]
    keys = (ids[row] or (f"line {row}", "") for row in read)
    doubled = []
    for members in rows_by(keys).values():
        rows = [read[member] for member in members]
        name = names[rows[0]] if ids[rows[0]] else f"line {table.lines[rows[0]]}"
        if len(rows) > 1:
            doubled.append(f"{name!r} ({lines(table, rows)})")
        for alike in rows_by((numbers[row].tobytes().hex(),) for row in rows).values():
            same = [rows[member] for member in alike]
            samples.append(Sample(name, same, same, _agreed(table, name, same, values, counts)))
    if doubled:
        notes.append(
            f"{counted(len(doubled), 'duplicate id')} in {' and '.join(map(repr, headers))}: "
            f"{some(doubled, 3)}. Each is taken for one leaf: its rows stay on one side of every "
            "split, and those with the same measurements are averaged."
        )
    return sorted(samples, key=lambda sample: sample.rows[0])


def _plants_and_plots(
    table: Table, target: str, values: np.ndarray, counts: np.ndarray
) -> list[Sample]:
    """An export repeats a plant's or plot's reading on its leaves, and says so in `spad_of`."""
    if not (column := table.find(f"{target}_of")):
        return []
    series = table.texts("series") if table.find("series") else [""] * len(table)
    subjects = zip(
        table.texts(column), series, cells(table, "plot"), cells(table, "plant"), strict=True
    )
    keys = (
        (name, plot, plant * (level == "plant"), str(values[row]))
        if level in ("plant", "plot") and counts[row]
        else ()
        for row, (level, name, plot, plant) in enumerate(subjects)
    )
    return [
        Sample(" ".join(filter(None, key[:3])), rows, rows, values[rows[0]].item())
        for key, rows in rows_by(keys).items()
        if key
    ]


def _agreed(
    sheet: Table, name: str, rows: list[int], values: np.ndarray, counts: np.ndarray
) -> float | str:
    if len(found := set(values[rows].tolist())) == 1:
        return found.pop()
    if values.dtype.kind == "f":
        return float(np.average(values[rows], weights=counts[rows]))
    raise InputError(
        f"{name!r} is given several classes ({some(sorted(found))}) in {lines(sheet, rows)}",
        "Correct the class or the id.",
    )


def join_views(samples: list[Sample], described: Table) -> list[Sample]:
    """Photos of one plant, on one day and with one reading, are views of it."""
    plants = cells(described, "plant")
    if not any(plants):
        return samples
    subjects = zip(plants, *(cells(described, role) for role in ("plot", "day", "id")), strict=True)
    keys = (
        (*subject, str(sample.value)) if subject[0] else (f"#{index}",)
        for index, (subject, sample) in enumerate(zip(subjects, samples, strict=True))
    )
    return [
        replace(
            samples[views[0]],
            name=plants[views[0]] or samples[views[0]].name,
            rows=[row for view in views for row in samples[view].rows],
            readings=[row for view in views for row in samples[view].readings],
        )
        for views in rows_by(keys).values()
    ]


def describe(table: Table, sheet: Table, samples: list[Sample], inputs: list[str]) -> Table:
    """A row for each sample, of the columns that are not measurements.

    A cell is empty where the sample's rows disagree. The sheet fills in what the table lacks.
    """
    skipped = {*inputs, *photo_features.NAMES, *INDICES}
    columns: dict[str, list[str]] = {}
    titles: dict[str, str] = {}
    for side in [table] if sheet is table else [table, sheet]:
        members = [sample.rows if side is table else sample.readings for sample in samples]
        for column in side.columns:
            if column in skipped or wavelength_of(column) or _DERIVED.fullmatch(column):
                continue
            texts = side.texts(column)
            title = titles.setdefault(column_key(column), column)
            earlier = columns.get(title, [""] * len(samples))
            pairs = zip(earlier, members, strict=True)
            columns[title] = [cell or _common(texts, rows, column) for cell, rows in pairs]
    rows = [[found[index] for found in columns.values()] for index in range(len(samples))]
    name = table.name if sheet is table else f"{table.name} with {sheet.name}"
    return Table(name, list(columns), rows, [table.lines[sample.rows[0]] for sample in samples])


def _common(texts: list[str], rows: list[int], column: str) -> str:
    first = texts[rows[0]]
    agree = len(rows) == 1 or column == "time" or all(texts[row] == first for row in rows)
    return first if agree else ""


def sample_ids(samples: list[Sample]) -> np.ndarray:
    seen: Counter[str] = Counter()
    ids = []
    for sample in samples:
        seen[sample.name] += 1
        ids.append(sample.name + (f" ({seen[sample.name]})" if seen[sample.name] > 1 else ""))
    return np.array(ids)
