"""One pass over the log, keeping only what the report draws."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from leafscan.flags import Grade, flag
from leafscan.records.index import is_sound
from leafscan.records.log import LoggedScan
from leafscan.records.plots import Plot
from leafscan.records.rows import RowMaker
from leafscan.records.summaries import Mean, day_name

MAX_POINTS = 3000  # on a chart; beyond that, a random sample
MAX_LISTED = 200


class Visit(NamedTuple):
    """Only plots of one day, series, crop and scale are compared."""

    day: str
    series: str
    crop: str
    scale: str


class Comparison(NamedTuple):
    measured: float
    uncorrected: float
    corrected: float


@dataclass
class PlotResult:
    listed: Plot | None
    mean: Mean = field(default_factory=Mean)
    uncorrected: Mean = field(default_factory=Mean)
    left_out: int = 0


class Sample:
    """Up to MAX_POINTS of what is added, each with the same chance."""

    def __init__(self) -> None:
        self.points: list[tuple[float, float, float, str]] = []
        self.count = 0
        self._random = random.Random(0)

    def add(self, point: tuple[float, float, float, str]) -> None:
        self.count += 1
        if self.count <= MAX_POINTS:
            self.points.append(point)
        elif (slot := self._random.randrange(self.count)) < MAX_POINTS:
            self.points[slot] = point


class Trait:
    """All that is drawn for one predicted number."""

    def __init__(self) -> None:
        self.visits: dict[Visit, dict[str, PlotResult]] = defaultdict(dict)  # "" is no plot
        self.places: dict[Visit, Sample] = defaultdict(Sample)
        self.models: dict[str, None] = {}
        self.corrections: dict[tuple[str, str], None] = {}
        self._read: dict[object, tuple[Mean, Mean, Mean]] = defaultdict(
            lambda: (Mean(), Mean(), Mean())
        )

    def add_reading(self, of: object, comparison: Comparison) -> None:
        for mean, value in zip(self._read[of], comparison, strict=True):
            mean.add(value)

    def comparisons(self) -> list[Comparison]:
        return [Comparison(*(mean.value for mean in means)) for means in self._read.values()]


class Digest:
    def __init__(self, maker: RowMaker, scans: Iterable[LoggedScan]) -> None:
        self.traits: dict[str, Trait] = defaultdict(Trait)
        self.classes: dict[str, Counter[str]] = defaultdict(Counter)
        self.scans = self.regions = self.distrusted = 0
        self.days: set[str] = set()
        self.flags: Counter[str] = Counter()  # scans with each
        self.listed: list[tuple[LoggedScan, list[int], list[str]]] = []  # its regions, and why
        self._maker = maker
        for logged in scans:
            self._add_flags(logged)
            self._add_values(logged)

    def _add_flags(self, logged: LoggedScan) -> None:
        scan = logged.scan
        self.scans += 1
        self.regions += len(scan.regions)
        names, regions = dict.fromkeys(scan.flags), []
        for region in scan.regions:
            region, _ = self._maker.corrected(logged, region)
            own = [*region.flags, *(name for p in region.predictions for name in p.flags)]
            names |= dict.fromkeys(own)
            regions += [] if is_sound(scan.flags, own) else [region.number]
        if "panel_capture" in names:
            names.pop("no_leaves", None)  # a panel alone is no fault
        self.flags.update(names.keys())
        if reasons := [name for name in names if flag(name).grade >= Grade.DOUBTFUL]:
            self.distrusted += 1
            if len(self.listed) < MAX_LISTED:
                self.listed.append((logged, regions, reasons))

    def _add_values(self, logged: LoggedScan) -> None:
        scan, place = logged.scan, logged.place
        visit = Visit(day_name(scan.time), place.series, place.crop or "", scan.scale)
        self.days.add(visit.day)
        measured = self._maker.measured(logged)
        means: dict[str, Mean] = defaultdict(Mean)
        for raw in scan.regions:
            region, how = self._maker.corrected(logged, raw)
            for p, before in zip(region.predictions, raw.predictions, strict=True):
                usable = is_sound(scan.flags, region.flags, p.flags)
                if p.is_class:
                    self.classes[p.target].update([str(p.value)] if usable and p.value else [])
                    continue
                trait, cells = self.traits[p.target], measured[region.number]
                trait.models[p.model] = None
                plots = trait.visits[visit]
                if (plot := place.plot or "") not in plots:
                    plots[plot] = PlotResult(self._maker.listed_plot(place))
                if not (usable and isinstance(p.value, float) and isinstance(before.value, float)):
                    plots[plot].left_out += 1
                    continue
                plots[plot].mean.add(p.value)
                plots[plot].uncorrected.add(before.value)
                means[p.target].add(p.value)
                if words := how.get(f"{p.target}_correction"):
                    trait.corrections[place.series, str(words)] = None
                if isinstance(value := cells.get(p.target), float):
                    shared = {"plot": (visit, plot), "plant": (visit, plot, place.plant)}
                    of = shared.get(str(cells[f"{p.target}_of"]), (scan.id, region.number))
                    trait.add_reading(of, Comparison(value, before.value, p.value))
        if scan.latitude is not None and scan.longitude is not None:
            for target, mean in means.items():
                point = (scan.latitude, scan.longitude, mean.value, place.plot or scan.id)
                self.traits[target].places[visit].add(point)
