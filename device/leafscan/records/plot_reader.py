"""Reading a plot list, such as a Field Book field file."""

import math
import re
from pathlib import Path

from leafscan.errors import InputError
from leafscan.records.plots import Plot, PlotList
from leafscan.records.table_reader import Limits
from leafscan.records.tables import Table, read_table

LIMITS = Limits(bytes=50_000_000, cells=20_000_000, rows=100_000)
_ID_NAMES = (
    *("plot_id", "plotid", "unique_id", "observationUnitDbId", "plot", "plot_name", "plot_no"),
    *("plot_number", "observationUnitName", "id", "barcode", "小区", "样地"),
)
_DEGREES = re.compile(r"-?\d+(?:[.,]\d+)?")


def read_plot_list(path: Path, id_column: str | None = None) -> PlotList:
    table = read_table(path, LIMITS)
    if not table:
        raise InputError(f"{table.name} lists 0 plots", "Give each a row under the header.")
    column = _id_column(table, id_column)
    across = ("column", "col", "range") if table.find("row") else ("column", "col")
    rows, columns = _ranks(table, "row", "range"), _ranks(table, *across)
    parts = zip(table.records(), _positions(table), rows, columns, strict=True)
    plots = (Plot(cells[column], cells, *position, *grid) for cells, position, *grid in parts)
    return PlotList(table.name, column, tuple(plots))


def _id_column(table: Table, chosen: str | None) -> str:
    """The first of the usual names that tells all plots apart, or else the first column."""
    usual = [found for name in _ID_NAMES if (found := table.find(name))]
    candidates = [table.column(chosen)] if chosen else usual or table.columns[:1]
    faults = [_fault(table, column) for column in candidates]
    if None not in faults:
        raise InputError(
            str(faults[0]), "Give each plot its own id, or name another column with --id-column."
        )
    return candidates[faults.index(None)]


def _fault(table: Table, column: str) -> str | None:
    seen: dict[str, int] = {}
    for index, id in enumerate(table.texts(column)):
        if not id:
            return f"{table.place(index)} has no {column!r}"
        if seen.setdefault(id, index) != index:
            return f"{table.place(index)} repeats {column} {id!r} of line {table.lines[seen[id]]}"
    return None


def _ranks(table: Table, *names: str) -> list[float | None]:
    """A row or column as numbers. Names such as A, B, C count in the order they first appear."""
    column = table.find(*names)
    if column is None:
        return [None] * len(table)
    if table.is_numeric(column):
        return [None if math.isnan(value) else value for value in table.floats(column)]
    order: dict[str, float] = {}
    return [order.setdefault(t, len(order) + 1.0) if t else None for t in table.texts(column)]


def _positions(table: Table) -> list[tuple[float | None, float | None]]:
    north, east = table.find("latitude", "lat"), table.find("longitude", "lon", "long", "lng")
    if north and east:
        pairs = list(zip(table.floats(north), table.floats(east), strict=True))
    elif column := table.find("geo_coordinates"):
        pairs = [_geo_coordinates(table, i, cell) for i, cell in enumerate(table.texts(column))]
    else:
        return [(None, None)] * len(table)
    for index, (latitude, longitude) in enumerate(pairs):
        if abs(latitude) > 90 or abs(longitude) > 180:
            raise InputError(
                f"{table.place(index)}: latitude {latitude:g}, longitude {longitude:g} is nowhere",
                "Give decimal degrees; in geo_coordinates the longitude comes first.",
            )
    return [(None, None) if math.isnan(sum(pair)) else pair for pair in pairs]


def _geo_coordinates(table: Table, index: int, cell: str) -> tuple[float, float]:
    """Field Book writes `longitude;latitude`, at times with the altitude after them."""
    if not cell:
        return math.nan, math.nan
    parts = [part.strip() for part in cell.split(";")][:2]
    if len(parts) < 2 or not all(map(_DEGREES.fullmatch, parts)):
        raise InputError(
            f"{table.place(index)}: cannot read the geo_coordinates {cell[:40]!r}",
            "Write longitude;latitude in decimal degrees.",
        )
    longitude, latitude = (float(part.replace(",", ".")) for part in parts)
    return latitude, longitude
