"""Rows as a GeoJSON collection of points, written one by one."""

from collections.abc import Iterable, Iterator
from typing import BinaryIO

import msgspec

from leafscan.records.plots import PlotList
from leafscan.results import Row


def with_plot_positions(rows: Iterable[Row], plots: PlotList | None) -> Iterator[Row]:
    """A row that the GPS did not place takes the position of its plot, if the list has one."""
    for row in rows:
        plot = plots.by_id.get(str(row["plot"])) if plots and row["latitude"] is None else None
        # The id may recur in the list of another field, so the row must be of this list.
        if plot and all(text in row.values() for text in plot.columns.values()):
            row = row | {"latitude": plot.latitude, "longitude": plot.longitude}
        yield row


def write_geojson(stream: BinaryIO, rows: Iterable[Row]) -> None:
    stream.write(b'{"type":"FeatureCollection","features":[')
    for index, row in enumerate(rows):
        position = [row["longitude"], row["latitude"]]
        point = None if None in position else {"type": "Point", "coordinates": position}
        feature = {"type": "Feature", "geometry": point, "properties": row}
        stream.write((b",\n" if index else b"\n") + msgspec.json.encode(feature))
    stream.write(b"\n]}\n")
