"""A user's table with models' predictions beside its own columns."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import PureWindowsPath

import numpy as np

from leafscan.errors import InputError, UsageError
from leafscan.flags import Grade, flag, grade, join_flags, split_flags
from leafscan.measure.bands import is_spectrum
from leafscan.predict.inputs import Measured, reflectance_columns
from leafscan.predict.model import Model, measurement_flags
from leafscan.predict.views import combine, view_weights
from leafscan.records.table import column_key, looks_numeric
from leafscan.records.tables import Table
from leafscan.results import Cell, Row

_OF_A_MODEL = ("pred", "low", "high", "probability", "status", "model", "uncorrected", "correction")
_ID_HEADER = re.compile(r"id$|(?:^|_)(?:id|plot|plant|name|scan|scanner|sample|code|tag|series)$")
_NOT_A_QUANTITY = re.compile(r"^(?:0\d|\+|\d+[eE]\d|\d{16})|%", re.MULTILINE)


class TablePredictions:
    def __init__(self, table: Table, models: Sequence[Model], combine_by: str | None) -> None:
        targets = [column_key(model.info.target) for model in models]
        if len(set(targets)) < len(targets):
            raise UsageError("Two of the models predict the same target", "Run one at a time.")
        if not len(table):
            raise InputError(f"{table.name} has a header and no rows", "Check the file.")
        for model in models:
            model.check(table.columns)
        self.table = table
        self.faults: list[str] = []
        features = [name for model in models for name in model.features]
        measured = Measured.read(len(table), table.columns, self._floats, features)
        if combine_by:
            measured = self._combine(measured, combine_by)

        bands = reflectance_columns(table.columns)
        hidden = {f"{target}_{end}" for target in targets for end in _OF_A_MODEL} | {"flags"}
        hidden |= set(map(column_key, bands)) if is_spectrum([*bands.values()]) else set()
        self._kept = [name for name in self.table.columns if column_key(name) not in hidden]
        # An earlier model's flags stay for as long as its numbers do.
        earlier = any(name.endswith("_pred") for name in self._kept)
        self._flags = list(map(split_flags if earlier else measurement_flags, self._texts("flags")))
        flags = [measurement_flags(cell.lower()) for cell in self._texts("flags")]
        canopy = [cell.lower() == "canopy" for cell in self._texts("scale")]
        self._predictions = [model.predict_measured(measured, flags, canopy) for model in models]

    def rows(self) -> Iterator[Row]:
        columns = [self._typed(name) for name in self._kept]
        for index, flags in enumerate(self._flags):
            row = {name: cells[index] for name, cells in zip(self._kept, columns, strict=True)}
            for predictions in self._predictions:
                row |= predictions[index].cells()
                flags += predictions[index].flags
            row["flags"] = join_flags(flags)
            yield row

    def summary(self) -> Iterator[str]:
        """How many rows have each flag, and what it means."""
        for predictions in self._predictions:
            counts = Counter(name for prediction in predictions for name in prediction.flags)
            for name, count in counts.most_common():
                yield f"{count} of {len(predictions)} rows, {name}: {flag(name).words}"

    def _texts(self, name: str) -> list[str]:
        return self.table.texts(name) if self.table.find(name) else [""] * len(self.table)

    def _floats(self, name: str) -> list[float]:
        """A cell that is no number costs only its own row."""
        try:
            return self.table.floats(name)
        except InputError as error:
            position = self.table.columns.index(name)
            rows = [
                row if looks_numeric(row[position]) else [*row[:position], "", *row[position + 1 :]]
                for row in self.table.rows
            ]
            values = replace(self.table, rows=rows).floats(name)
            self.faults.append(str(error))
            return values

    def _typed(self, name: str) -> Sequence[Cell]:
        """Quantities as numbers. Ids stay as they were written: 007 is not 7, nor 1.10 1.1."""
        texts = self.table.texts(name)
        if not _ID_HEADER.search(column_key(name)) and not _NOT_A_QUANTITY.search("\n".join(texts)):
            try:
                values = self.table.floats(name)
            except InputError:
                return [text or None for text in texts]
            whole = all(text.lstrip("-").isdecimal() or not text for text in texts)
            return [
                (text or None) if math.isnan(value) else int(value) if whole else value
                for text, value in zip(texts, values, strict=True)
            ]
        return [text or None for text in texts]

    def _combine(self, measured: Measured, by: str) -> Measured:
        """Leave one row for each name, of its best rows, with the cells that they agree on."""
        table = self.table
        if by == "folder" and not table.find(by):
            names = [PureWindowsPath(path).parent.as_posix() for path in table.texts("source")]
        else:
            by, names = table.column(by), table.texts(by)
        members: dict[object, list[int]] = {}
        for row, (plot, name) in enumerate(zip(self._texts("plot"), names, strict=True)):
            members.setdefault((plot, name.casefold()) if name else row, []).append(row)
        flags = [measurement_flags(cell) for cell in self._texts("flags")]
        sets = []
        for rows in members.values():
            best = max(Grade.NOTE, min(grade(flags[row]) for row in rows))
            sets.append([row for row in rows if grade(flags[row]) <= best])
        used = np.concatenate(sets)
        into = np.repeat(np.arange(len(sets)), list(map(len, sets)))
        weights = np.ones(len(used))
        if measured.features and table.find("area_px"):
            areas = np.array(table.floats("area_px"))[used]
            weights = view_weights(np.array(self._texts("source"))[used].tolist(), areas)

        shared = [
            name
            for position, name in enumerate(table.columns)
            if column_key(name) not in (column_key(by), "flags", "views")
            and all(len({table.rows[row][position] for row in rows}) == 1 for rows in sets)
        ]
        positions = list(map(table.columns.index, shared))
        cells = [
            [
                names[rows[0]],
                *(table.rows[rows[0]][position] for position in positions),
                str(len(rows)),
                join_flags(name for row in rows for name in flags[row]),
            ]
            for rows in sets
        ]
        lines = [table.lines[rows[0]] for rows in sets]
        self.table = Table(table.name, [by, *shared, "views", "flags"], cells, lines)
        return Measured(
            measured.wavelengths,
            combine(measured.reflectance[used], into, weights),
            {
                name: combine(values[used, None], into, weights)[:, 0]
                for name, values in measured.features.items()
            },
        )
