"""From a table, and perhaps a sheet of readings, to the rows that a model is fitted on."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from leafscan.errors import InputError
from leafscan.flags import Grade, flag, grade
from leafscan.predict.inputs import Measured, reflectance_columns, source_matrix
from leafscan.predict.leaf_checks import USUAL_SHARE, check_leaves
from leafscan.predict.model import measurement_flags
from leafscan.predict.model_file import Source
from leafscan.predict.views import combine, view_weights
from leafscan.records.entries import counted
from leafscan.records.tables import Table, read_table
from leafscan_training.dataset import Dataset
from leafscan_training.dataset_columns import choose_source, measurement_columns
from leafscan_training.dataset_groups import form_groups
from leafscan_training.dataset_notes import lines, some
from leafscan_training.dataset_samples import (
    Sample,
    describe,
    join_views,
    sample_ids,
    samples_of_rows,
    samples_of_sheet,
)
from leafscan_training.labels_keys import cells, plain
from leafscan_training.labels_repeats import is_spad, reading_columns
from leafscan_training.labels_sheet import tidied, with_one_header
from leafscan_training.labels_target import read_target

FEWEST_ROWS = 10
FEWEST_IN_CLASS = 5
NEVER_RARE = 20


def load_dataset(
    table: Table | Path | str,
    target: str,
    labels: Path | str | None = None,
    group: str | None = None,
    sensor: str | None = None,
    inputs: Sequence[str] = (),
    where: Sequence[tuple[str, str]] = (),
    min_class_rows: int | None = None,
    as_classes: bool = False,
    keep_doubtful: bool = False,
) -> Dataset:
    """`where` holds (column, value) pairs. Several values for one column are alternatives."""
    table = table if isinstance(table, Table) else read_table(table)
    sheet = with_one_header(read_table(labels) if labels else table)
    table = table if labels else sheet
    notes: list[str] = []
    values, counts, unit = read_target(sheet, target, as_classes, notes)
    if not counts.any():
        raise InputError(
            f"Column {target!r} of {sheet.name} has no reading",
            "Fill it in, or name a sheet of readings with --labels.",
        )
    columns = measurement_columns(table, target, inputs)
    features = [name for name in columns if name not in reflectance_columns(columns)]
    features = columns if inputs and features else features
    measured = Measured.read(len(table), columns, table.floats, features)
    flags = table.texts("flags") if table.find("flags") else [""] * len(table)
    _check_measured(table, flags)
    if labels:
        sheet = tidied(sheet, table, reading_columns(sheet, target), notes)
        samples = samples_of_sheet(table, sheet, values, counts, notes)
    else:
        samples = samples_of_rows(table, target, measured, values, counts, notes)
    labelled = {row for sample in samples for row in sample.rows}
    unread = [
        r for r, cell in enumerate(flags) if r not in labelled and "panel_capture" not in cell
    ]
    _note(notes, table, f"with no {target}", unread)

    described = describe(table, sheet, samples, columns)
    samples = [samples[index] for index in _chosen(described, where, notes)]
    samples = _without(samples, _flagged(table, samples, keep_doubtful, notes))
    _check_count(len(samples), table, target, notes)
    source, sensor = choose_source(measured, _rows(samples), sensor, notes)
    matrix = source_matrix(source, measured)
    samples = _without(samples, _incomplete(table, source, matrix, _rows(samples), notes))
    scale, other_scale = _one_scale(table, _rows(samples))
    if sensor != "photo":  # a photo's scale is a guess from its outlines
        samples = _without(samples, _note(notes, table, f"not at {scale} scale", other_scale))
    if source.kind != "features" and not keep_doubtful:
        samples = _without(samples, _unlike_leaves(table, measured, _rows(samples), scale, notes))
    if sensor == "photo":
        samples = join_views(samples, describe(table, sheet, samples, columns))
    if values.dtype.kind != "f":
        samples = _without_rare_classes(samples, target, min_class_rows, notes)
    _check_count(len(samples), table, target, notes)

    y = np.array([sample.value for sample in samples])
    if len(set(y.tolist())) == 1:
        raise InputError(
            f"Column {target!r} is constant: it is {y[0]} in all {len(y)} rows",
            "A model needs readings that differ. Check --target.",
        )
    x = _combined(table, matrix, samples, sensor == "photo", notes)
    described = describe(table, sheet, samples, columns)
    groups, group_by = form_groups(described, x, group, notes)
    if group_by and y.dtype.kind != "f":
        spread = Counter(name for name, _ in set(zip(y.tolist(), groups, strict=True)))
        if lone := sorted(name for name, count in spread.items() if count == 1):
            notes.append(
                f"These classes lie in one {group_by} each, so they score 0 when it is held out: "
                f"{some(lone)}. Measure them in another {group_by}, or choose a finer --group."
            )
    return Dataset(
        source=source,
        x=x,
        y=y,
        target="spad" if is_spad(target) else target,  # the name that corrections know
        ids=sample_ids(samples),
        groups=groups,
        group_by=group_by,
        unit=unit,
        sensor=sensor,
        scale=scale,
        columns={name: np.array(described.texts(name)) for name in described.columns},
        notes=tuple(notes),
    )


def _rows(samples: list[Sample]) -> np.ndarray:
    return np.array([row for sample in samples for row in sample.rows], dtype=int)


def _without(samples: list[Sample], rows: Sequence[int]) -> list[Sample]:
    dropped = set(rows)
    if dropped:
        samples = [replace(s, rows=[r for r in s.rows if r not in dropped]) for s in samples]
    return [sample for sample in samples if sample.rows]


def _note(notes: list[str], table: Table, reason: str, rows: list[int]) -> list[int]:
    if rows:
        notes.append(f"Left out {counted(len(rows), 'row')} {reason}: {lines(table, rows)}.")
    return rows


def _check_measured(table: Table, flags: list[str]) -> None:
    """More leaves would not help a table whose every measurement failed."""
    found = {cell: measurement_flags(cell.lower()) for cell in flags}
    if found and all(grade(names) >= Grade.NO_VALUE for names in found.values()):
        causes = Counter(n for c in flags for n in found[c] if flag(n).grade >= Grade.NO_VALUE)
        raise InputError(
            f"No row of {table.name} has a measurement "
            f"({', '.join(f'{name} {count}' for name, count in causes.most_common())})",
            "Name the panel's capture with --panel, or a grey card's value with "
            "--panel-reflectance."
            if "no_calibration" in causes
            else "Look at the pictures of `leafscan scan --overlays`.",
        )


def _check_count(count: int, table: Table, target: str, notes: list[str]) -> None:
    if count < FEWEST_ROWS:
        raise InputError(
            " ".join(
                [
                    f"Too few rows: {table.name} has {count} that can be used for {target!r}, and "
                    f"a model needs at least {FEWEST_ROWS}.",
                    *notes,
                ]
            ),
            "Measure more leaves: 50 or more, from pale to dark, make a useful model.",
        )


def _chosen(described: Table, where: Sequence[tuple[str, str]], notes: list[str]) -> list[int]:
    wanted: dict[str, set[str]] = {}
    for name, value in where:
        column = described.column(name)
        if plain(value) not in map(plain, described.texts(column)):
            raise InputError(
                f"No row with a reading has {column} = {value!r}",
                f"The column holds: {some(dict.fromkeys(described.texts(column)), 10)}.",
            )
        wanted.setdefault(column, set()).add(plain(value))
    kept = np.ones(len(described), dtype=bool)
    for column, allowed in wanted.items():
        kept &= [plain(cell) in allowed for cell in described.texts(column)]
    if where:
        notes.append(f"--where keeps {kept.sum()} of {counted(len(kept), 'row')}.")
    return np.flatnonzero(kept).tolist()


def _flagged(
    table: Table, samples: list[Sample], keep_doubtful: bool, notes: list[str]
) -> list[int]:
    if not table.find("flags"):
        return []
    limit = Grade.NO_VALUE if keep_doubtful else Grade.DOUBTFUL
    flags = [measurement_flags(cell.lower()) for cell in table.texts("flags")]
    rows = sorted(row for row in _rows(samples).tolist() if grade(flags[row]) >= limit)
    causes = Counter(name for row in rows for name in flags[row] if flag(name).grade >= limit)
    named = ", ".join(f"{name} {count}" for name, count in causes.most_common())
    return _note(notes, table, f"flagged as doubtful or worse ({named})", rows)


def _incomplete(
    table: Table, source: Source, matrix: np.ndarray, rows: np.ndarray, notes: list[str]
) -> list[int]:
    lacking = np.sort(rows[np.isnan(matrix[rows]).any(axis=1)]).tolist()
    if not lacking:
        return []
    named = source.names if source.kind == "features" else reflectance_columns(table.columns)
    blank = [name for name in named if np.isnan(table.floats(name))[lacking].any()]
    return _note(notes, table, f"with no number in {some(blank, 4)}", lacking)


def _one_scale(table: Table, rows: np.ndarray) -> tuple[str, list[int]]:
    """Leaves and canopies reflect differently, so a model learns the commoner of the two."""
    if not table.find("scale"):
        return "leaf", []
    is_canopy = np.char.lower(table.texts("scale"))[rows] == "canopy"
    canopies = 2 * is_canopy.sum() > len(rows)
    return "canopy" if canopies else "leaf", np.sort(rows[is_canopy != canopies]).tolist()


def _unlike_leaves(
    table: Table, measured: Measured, rows: np.ndarray, scale: str, notes: list[str]
) -> list[int]:
    """A few rows that the device would refuse are slips. Many are what the user measures."""
    no_leaf, bright = check_leaves(measured)
    dropped = []
    for reason, marks in (
        ("not reflecting like a leaf", no_leaf),
        ("too bright for a leaf on black", bright & ~no_leaf & (scale == "leaf")),
    ):
        found = np.sort(rows[marks[rows]]).tolist()
        if len(found) > USUAL_SHARE * len(rows):
            notes.append(f"Kept {len(found)} rows {reason}, as too many to be slips.")
        else:
            dropped += _note(notes, table, reason, found)
    return dropped


def _without_rare_classes(
    samples: list[Sample], target: str, fewest: int | None, notes: list[str]
) -> list[Sample]:
    sizes = Counter(sample.value for sample in samples).most_common()
    if len(sizes) < 2:
        return samples
    if fewest is None:
        fewest = max(FEWEST_IN_CLASS, min(NEVER_RARE, sizes[0][1] // 6))
        fewest = fewest if sizes[1][1] >= fewest else FEWEST_IN_CLASS
    if sizes[1][1] < fewest:
        raise InputError(
            f"Column {target!r} is text, and fewer than two of its {len(sizes)} classes have "
            f"{fewest} rows: {some(f'{name!r} has {size}' for name, size in sizes)}",
            "Measure more of each class. If it should hold numbers, remove the words and units.",
        )
    rare = {name: size for name, size in sizes if size < fewest}
    if rare:
        notes.append(
            f"Left out {len(rare)} of {len(sizes)} classes, with {sum(rare.values())} rows, for "
            f"having fewer than {fewest} rows each (see --min-class-rows). The model cannot name "
            f"them: {some(f'{name} ({size})' for name, size in rare.items())}."
        )
    return [sample for sample in samples if sample.value not in rare]


def _combined(
    table: Table, matrix: np.ndarray, samples: list[Sample], photos: bool, notes: list[str]
) -> np.ndarray:
    rows = _rows(samples)
    if len(rows) == len(samples):
        return matrix[rows]
    weights = np.ones(len(rows))
    if photos and table.find("area_px"):
        files = np.array(cells(table, "file"))[rows].tolist()
        weights = view_weights(files, np.array(table.floats("area_px"))[rows])
    notes.append(f"{len(rows)} rows were averaged into {len(samples)}, one for each reading.")
    into = np.repeat(np.arange(len(samples)), [len(sample.rows) for sample in samples])
    return combine(matrix[rows], into, weights)
