"""Logged scans as rows, with their place, their readings and their series' correction."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from statistics import fmean
from typing import Any

from leafscan.records.entries import VISIT_S, Place, epoch_of
from leafscan.records.log import Log, LoggedScan
from leafscan.records.plots import Plot
from leafscan.records.selection import EVERYTHING, Selection
from leafscan.records.table import column_key
from leafscan.results import Cell, Region, Row

Values = dict[str, list[float]]  # readings by target
_OWN_COLUMNS = frozenset(
    [
        "scan",
        "scans",
        "time",
        "day",
        "source",
        "region",
        "regions",
        "left_out",
        "plot",
        "plant",
        "series",
        "crop",
        "scanner",
        "flags",
    ]
)


class RowMaker:
    """Looks each series' correction up once, so that all rows of one export share it."""

    def __init__(self, log: Log) -> None:
        self.log = log
        self.corrections = lru_cache(None)(log.corrections)
        self.shared_readings = lru_cache(256)(self._shared_readings)
        self._is_reserved = lru_cache(None)(self._reserves)
        self._current_list = log.plot_list_key()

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

    def _shared_readings(self, series: str, plot: str | None, plant: str | None) -> list[Any]:
        """Those of a plant, or with no plant those of the plot as a whole."""
        return [
            reading
            for where in ({plot, None} if plant else {plot} - {None})
            for reading in self.log.store.query(
                "SELECT target, value, epoch FROM readings "
                "WHERE series = ? AND plot IS ? AND plant IS ? AND NOT undone",
                *(series, where, plant),
            )
        ]

    def visit_readings(self, logged: LoggedScan, plant: str | None) -> Values:
        found: Values = defaultdict(list)
        for target, value, epoch in self.shared_readings(
            logged.place.series, logged.place.plot, plant
        ):
            scanned, fired = epoch_of(logged.scan.time), epoch_of(logged.place.fired)
            if None in (epoch, scanned) or any(
                t and abs(epoch - t) <= VISIT_S for t in (scanned, fired)
            ):
                found[target].append(value)
        return found

    def listed_plot(self, place: Place) -> Plot | None:
        """The plot's row in the list that was current when it was scanned, or else is now."""
        key = place.plot_list or self._current_list
        plots = self.log.plot_list(key) if key and place.plot else None
        return plots.by_id.get(place.plot or "") if plots else None

    def _reserves(self, name: str) -> bool:
        """Whether a result may bear this name, even if the row at hand lacks it."""
        from leafscan.measure.bands import wavelength_of
        from leafscan.measure.indices import INDICES

        key = column_key(name)
        is_read = self.log.store.value("SELECT 1 FROM readings WHERE target = ? LIMIT 1", key)
        return bool(key in _OWN_COLUMNS or key in INDICES or is_read or wavelength_of(name))

    def listed_cells(self, place: Place, results: Row) -> Row:
        """The plot list's columns. One that would hide a result gets `list_` before its name."""
        cells: Row = {}
        plot = self.listed_plot(place)
        for name, text in plot.columns.items() if plot else ():
            key = column_key(name)
            if key == "crop" and not place.crop:
                cells["crop"] = text
            elif key != "plot" or text != place.plot:
                taken = self._is_reserved(name) or key in results or f"{key}_pred" in results
                cells[f"list_{name}" if taken else name] = text
        return cells

    def measured(self, logged: LoggedScan) -> dict[int, Row]:
        """By region: the leaf's own readings, or else those of its plant or plot."""
        shared = measured_cells(self.visit_readings(logged, None), "plot")
        if logged.place.plant:
            shared |= measured_cells(self.visit_readings(logged, logged.place.plant), "plant")
        own = self.leaf_readings(logged.scan.id)
        return {
            region.number: shared | measured_cells(own.get(region.number, {}), logged.scan.scale)
            for region in logged.scan.regions
        }

    def rows(self, logged: LoggedScan) -> list[Row]:
        """One row a region."""
        scan, place, measured = logged.scan, logged.place, self.measured(logged)
        rows: list[Row] = []
        placed: Row = {}
        names = None
        for region in scan.regions or (Region(0, {}),):
            corrected, how = self.corrected(logged, region)
            cells = scan.row(corrected)
            row: Row = {name: cells.pop(name) for name in ("scan", "time", "source", "region")}
            flags = cells.pop("flags")
            results = {**measured.get(region.number, {}), **cells, **how}
            if results.keys() != names:  # mostly the same for all leaves
                names = results.keys()
                placed = place_cells(place) | self.listed_cells(place, results)
            rows.append({**row, **placed, **results, "scanner": logged.scanner, "flags": flags})
        return rows


def place_cells(place: Place) -> Row:
    return {"plot": place.plot, "plant": place.plant, "series": place.series, "crop": place.crop}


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
