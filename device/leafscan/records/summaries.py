"""Rows for a whole scan, plant or plot: means over the regions that can be trusted."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby

from leafscan.flags import flag, join_flags
from leafscan.records.entries import day_of, epoch_of
from leafscan.records.index import is_sound
from leafscan.records.log import Log, LoggedScan
from leafscan.records.rows import RowMaker, leaf_rows, place_cells
from leafscan.records.selection import DAY_SQL, EVERYTHING, UNDATED, Selection
from leafscan.results import Cell, Prediction, Region, Row


class Mean:
    """A running mean and standard deviation (Welford's)."""

    __slots__ = ("_squares", "count", "value")

    def __init__(self, values: Iterable[float] = ()) -> None:
        self.count, self.value, self._squares = 0, 0.0, 0.0
        for value in values:
            self.add(value)

    def add(self, value: float) -> None:
        self.count += 1
        step = value - self.value
        self.value += step / self.count
        self._squares += step * (value - self.value)

    @property
    def sd(self) -> float | None:
        return math.sqrt(self._squares / (self.count - 1)) if self.count > 1 else None


def _tidy(value: float | None) -> float | None:
    return None if value is None else float(f"{value:.7g}")


class _Trait:
    """The predictions of one target."""

    def __init__(self) -> None:
        self.means: dict[str, Mean] = defaultdict(Mean)
        self.classes: Counter[str] = Counter()
        self.models: dict[str, None] = {}
        self.corrections: dict[Cell, None] = {}

    def add(self, p: Prediction, how: Row) -> None:
        if isinstance(p.value, str):
            self.classes[p.value] += 1
            return
        uncorrected = how.get(f"{p.target}_uncorrected")
        cells = {"pred": p.value, "low": p.low, "high": p.high, "uncorrected": uncorrected}
        for name, value in cells.items():
            if isinstance(value, float):
                self.means[name].add(value)
        if uncorrected is not None:
            self.corrections[how[f"{p.target}_correction"]] = None

    def cells(self) -> Row:
        cells: Row = {"pred": None}
        if self.classes:
            cells["pred"], votes = self.classes.most_common(1)[0]
            cells |= {"pred_share": votes / self.classes.total(), "pred_n": self.classes.total()}
        elif self.means:
            cells |= {name: _tidy(mean.value) for name, mean in self.means.items()}
            cells |= {"pred_sd": _tidy(self.means["pred"].sd), "pred_n": self.means["pred"].count}
        if self.corrections:
            cells["correction"] = "; ".join(map(str, self.corrections))
        return cells | {"model": ";".join(self.models)}


class _Summary:
    """The bounds of the interval are averaged, not narrowed: one model errs alike on all."""

    def __init__(self, maker: RowMaker, first: LoggedScan, keep_doubtful: bool) -> None:
        self.maker, self.first, self.keep_doubtful = maker, first, keep_doubtful
        self.scans = self.regions = self.left_out = 0
        self.sums: dict[str, float] = defaultdict(float)
        self.counts: dict[str, int] = defaultdict(int)
        self.position: dict[str, Mean] = defaultdict(Mean)
        self.traits: dict[str, _Trait] = defaultdict(_Trait)
        self.readings: dict[str, dict[object, tuple[float, int]]] = defaultdict(dict)
        self.calibrations: dict[str, None] = {}
        self.flags: dict[str, None] = {}  # of what was used
        self.reasons: dict[str, None] = {}  # for what was not

    def add(self, logged: LoggedScan) -> None:
        scan = logged.scan
        self.scans += 1
        self.calibrations[scan.calibration] = None
        for name in ("latitude", "longitude", "altitude_m"):
            if (value := getattr(scan, name)) is not None:
                self.position[name].add(value)
        if not scan.regions:
            self.reasons |= dict.fromkeys(scan.flags)
        measured = self.maker.measured(logged)
        for region in scan.regions:
            if self._add_region(logged, region):
                self._add_readings(logged, region.number, measured[region.number])

    def _add_region(self, logged: LoggedScan, region: Region) -> bool:
        region, how = self.maker.corrected(logged, region)
        flags = [*logged.scan.flags, *region.flags]
        for p in region.predictions:
            self.traits[p.target].models[p.model] = None
            flags += [f for f in p.flags if f == "not_a_leaf" or not flag(f).of_prediction]
        if not self._usable(flags):
            self.left_out += 1
            return False
        self.regions += 1
        for name, value in region.values.items():
            if value is not None:
                self.sums[name] += value
                self.counts[name] += 1
        for p in region.predictions:
            if self._usable(p.flags) and p.value is not None:
                self.traits[p.target].add(p, how)
        return True

    def _usable(self, flags: list[str] | tuple[str, ...]) -> bool:
        usable = self.keep_doubtful or is_sound(flags)
        (self.flags if usable else self.reasons).update(dict.fromkeys(flags))
        return usable

    def _add_readings(self, logged: LoggedScan, region: int, cells: Row) -> None:
        for name in list(cells)[::3]:
            value, count, level = cells[name], cells[f"{name}_readings"], cells[f"{name}_of"]
            assert isinstance(value, float) and isinstance(count, int)
            shared = {"plot": "", "plant": logged.place.plant}
            what = shared.get(str(level), (logged.scan.id, region))
            self.readings[name][what] = (value, count)

    def row(self, level: str) -> Row:
        scan, place = self.first.scan, self.first.place
        row: Row = {"scan": scan.id, "time": scan.time, "source": scan.source}
        if level != "scan":
            row = {"day": day_name(scan.time), "time": scan.time}
        row |= place_cells(place)
        if level == "plot":
            del row["plant"]
        results: Row = {} if level == "scan" else {"scans": self.scans}
        results |= {"regions": self.regions, "left_out": self.left_out}
        for target, read in self.readings.items():
            results[target] = _tidy(Mean(value for value, _ in read.values()).value)
            results[f"{target}_readings"] = sum(count for _, count in read.values())
            if level != "plot" and set(read) <= {"", place.plant}:
                results[f"{target}_of"] = "plant" if place.plant in read else "plot"
        for target, trait in self.traits.items():
            results |= {f"{target}_{name}": cell for name, cell in trait.cells().items()}
        results |= {name: _tidy(total / self.counts[name]) for name, total in self.sums.items()}
        for name in ("latitude", "longitude", "altitude_m"):
            results[name] = round(self.position[name].value, 8) if name in self.position else None
        results |= {"scale": scan.scale, "calibration": ";".join(self.calibrations)}
        empty = not self.regions or any(not (t.means or t.classes) for t in self.traits.values())
        reasons = [f for f in self.reasons if not self.regions or flag(f).of_prediction]
        flags = join_flags([*self.flags, *(reasons if empty else ())])
        row |= self.maker.listed_cells(place, results)
        return {**row, **results, "scanner": self.first.scanner, "flags": flags}


def shows_only_panel(logged: LoggedScan) -> bool:
    """Such a scan has whatever plot was current, but is no visit to it."""
    return "panel_capture" in logged.scan.flags and not logged.scan.regions


def day_name(time: str | None) -> str:
    return UNDATED if epoch_of(time) is None else day_of(time)


def summary_row(
    maker: RowMaker, scans: Iterable[LoggedScan], level: str, keep_doubtful: bool = False
) -> Row:
    summary = None
    for logged in scans:
        summary = summary or _Summary(maker, logged, keep_doubtful)
        summary.add(logged)
    assert summary
    return summary.row(level)


def level_rows(
    log: Log, level: str, selection: Selection = EVERYTHING, keep_doubtful: bool = False
) -> Iterator[Row]:
    """A plant or plot gets a row for each series, day and scale: visits are never averaged."""
    if level == "leaf":
        yield from leaf_rows(log, selection)
        return
    maker = RowMaker(log)
    if level == "scan":
        yield from (summary_row(maker, [s], level, keep_doubtful) for s in log.scans(selection))
        return

    def visit(logged: LoggedScan) -> tuple[object, ...]:
        p = logged.place
        plant = p.plant if level == "plant" else None
        return p.series, day_name(logged.scan.time), p.plot, plant, p.crop, logged.scan.scale

    # Shorter names first, so that plot 9 comes before plot 10.
    plant = "length(plant), plant," if level == "plant" else ""
    order = f"{DAY_SQL}, series, length(plot), plot, {plant} crop, scale, n"
    named = (
        s
        for s in log.scans(selection, order)
        if getattr(s.place, level) and not shows_only_panel(s)
    )
    for _, scans in groupby(named, visit):
        yield summary_row(maker, scans, level, keep_doubtful)
