"""Logged scans as rows, with their place, their readings and their series' correction."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from statistics import fmean

from leafscan.records.entries import Place
from leafscan.records.log import EVERYTHING, Log, LoggedScan, Selection
from leafscan.results import Cell, Region, Row

Values = dict[str, list[float]]  # readings by target
_OWN_COLUMNS = {"scan", "time", "source", "region", "plant", "series", "crop", "scanner", "flags"}


class RowMaker:
    """Looks each series' correction up once, so that all rows of one export share it."""

    def __init__(self, log: Log) -> None:
        self.log = log
        self.corrections = lru_cache(None)(log.corrections)
        self.shared_readings = lru_cache(256)(self._shared_readings)
        self._current_list = log.state("plot_list")

    def corrected(self, logged: LoggedScan, region: Region) -> tuple[Region, Row]:
        """The region with its predictions corrected, and the cells that say how."""
        cells: Row = {}
        if not (fits := self.corrections(logged.place.series)):
            return region, cells
        predictions = list(region.predictions)
        for position, p in enumerate(predictions):
            group = (p.target, p.model, logged.place.crop, logged.scan.scale)
            for found in fits:
                if (found.target, found.model, found.crop, found.scale) == group:
                    predictions[position] = found.fit.apply(p)
                    cells[f"{p.target}_uncorrected"] = p.value
                    cells[f"{p.target}_correction"] = str(found.fit)
        return replace(region, predictions=tuple(predictions)), cells

    def leaf_readings(self, scan_id: str) -> dict[int, Values]:
        found: dict[int, Values] = defaultdict(lambda: defaultdict(list))
        for region, target, value in self.log.store.query(
            "SELECT region, target, value FROM readings "
            "WHERE scan = ? AND region IS NOT NULL AND NOT undone",
            scan_id,
        ):
            found[region][target].append(value)
        return found

    def _shared_readings(self, series: str, plot: str | None, plant: str | None) -> Values:
        """Those of a plant, or with no plant those of the plot as a whole."""
        found: Values = defaultdict(list)
        for where in {plot, None} if plant else {plot} - {None}:
            for target, value in self.log.store.query(
                "SELECT target, value FROM readings "
                "WHERE series = ? AND plot IS ? AND plant IS ? AND NOT undone",
                *(series, where, plant),
            ):
                found[target].append(value)
        return found

    def plot_columns(self, place: Place) -> dict[str, str]:
        """The plot's row in the list that was current when it was scanned."""
        key = place.plot_list or self._current_list
        plots = self.log.plot_list(key) if key and place.plot else None
        plot = plots.by_id.get(place.plot or "") if plots else None
        return plot.columns if plot else {}

    def with_plot_columns(self, row: Row, place: Place, measured: Row) -> Row:
        """The list's columns after the row's own. One that would hide a result is renamed."""
        for name, text in self.plot_columns(place).items():
            if name == "plot" and text == place.plot:
                continue
            if name == "crop" and not place.crop:
                row["crop"] = text
                continue
            taken = name.casefold() in row or name.casefold() in measured
            row[f"plot_{name}" if taken or name.casefold() in _OWN_COLUMNS else name] = text
        return row

    def rows(self, logged: LoggedScan) -> list[Row]:
        """One row a region. A measured value is the leaf's own, or else its plant's or plot's."""
        scan, place = logged.scan, logged.place
        own = self.leaf_readings(scan.id)
        shared = measured_cells(self.shared_readings(place.series, place.plot, None), "plot")
        if place.plant:
            readings = self.shared_readings(place.series, place.plot, place.plant)
            shared |= measured_cells(readings, "plant")
        rows = []
        for region in scan.regions or (Region(0, {}),):
            corrected, how = self.corrected(logged, region)
            cells = scan.row(corrected)
            row: Row = {name: cells.pop(name) for name in ("scan", "time", "source", "region")}
            row |= {"plot": place.plot, "plant": place.plant}
            row |= {"series": place.series, "crop": place.crop}
            if region.number:
                row |= shared
            if region.number in own:
                row |= measured_cells(own[region.number], scan.scale)
            cells |= how
            cells |= {"scanner": logged.scanner, "flags": cells.pop("flags")}
            rows.append(self.with_plot_columns(row, place, cells) | cells)
        return rows


def measured_cells(readings: Values, level: str) -> Row:
    cells: dict[str, Cell] = {}
    for target, values in readings.items():
        cells[target] = round(fmean(values), 9)
        cells[f"{target}_readings"] = len(values)
        cells[f"{target}_of"] = level
    return cells


def scan_rows(log: Log, logged: LoggedScan) -> list[Row]:
    return RowMaker(log).rows(logged)


def leaf_rows(log: Log, selection: Selection = EVERYTHING) -> Iterator[Row]:
    maker = RowMaker(log)
    for logged in log.scans(selection):
        yield from maker.rows(logged)
