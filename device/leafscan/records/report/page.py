"""The report's sections, as HTML."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import date
from html import escape

from leafscan.errors import UsageError
from leafscan.flags import flag
from leafscan.predict.correction import student_95
from leafscan.records.report import charts
from leafscan.records.report.charts import number
from leafscan.records.report.digest import MAX_POINTS, Digest, PlotResult, Trait, Visit
from leafscan.records.selection import UNDATED
from leafscan.records.summaries import Mean
from leafscan.records.table import column_key

_TREATMENTS = ("treatment", "trt", "处理", "variety", "cultivar", "genotype", "seed_name", "entry")
_MAX_CHARTED = 60  # names on one chart; the table has them all
_HEAD = """<!doctype html><html lang="en"><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Field report</title><style>
body{font:15px/1.45 system-ui,sans-serif;color:#222;max-width:760px;margin:2em auto;padding:0 1em}
h2{border-bottom:2px solid #1b7a43;margin-top:1.8em}h3{margin:1.6em 0 .4em}h4{margin:1.2em 0 .3em}
svg{width:100%;font-size:12px;break-inside:avoid}summary{cursor:pointer;margin:.5em 0}
table{border-collapse:collapse;width:100%;margin:.5em 0}p{margin:.4em 0}
td,th{text-align:left;vertical-align:top;padding:.2em .7em .2em 0;border-bottom:1px solid #ddd}
td{overflow-wrap:break-word;max-width:22em}</style><h1>Field report</h1>"""


def _tag(name: str, text: object) -> str:
    return f"<{name}>{escape(str(text))}</{name}>"


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    def cell(value: object) -> str:
        return _tag(
            "td", number(value) if isinstance(value, float) else "" if value is None else value
        )

    lines = ["".join(_tag("th", name) for name in header), *("".join(map(cell, r)) for r in rows)]
    return "<table>" + "".join(f"<tr>{line}</tr>\n" for line in lines) + "</table>"


def _folded(title: str, html: str, is_open: bool = False) -> str:
    return f"<details{' open' * is_open}>{_tag('summary', title)}{html}</details>"


def render(digest: Digest, treatment: str | None = None) -> Iterator[str]:
    treatment = _treatment_column(digest, treatment)
    days = sorted(digest.days - {UNDATED}) or [UNDATED]
    span = days[0] if len(days) == 1 else f"{days[0]} to {days[-1]}"
    yield _HEAD
    yield _tag(
        "p",
        f"{span}: {digest.scans} scans with {digest.regions} leaves or canopies. "
        f"Scans with values to distrust, which no mean here includes: {digest.distrusted}.",
    )
    if simulated := digest.flags["simulated"]:
        yield _tag("strong", f"{simulated} of these scans are simulated.")
    for target, trait in digest.traits.items():
        yield _tag("h2", target) + _tag("p", f"Predicted by {', '.join(trait.models)}.")
        yield from _over_time(trait, target, treatment)
        for index, visit in enumerate(sorted(trait.visits, reverse=True)):
            title = ", ".join(filter(None, dict.fromkeys([visit.day, *visit[1:]])))
            parts = "".join(_visit(trait, visit, target, treatment))
            yield _folded(title, parts) if index >= 2 else _tag("h3", title) + parts
        yield from _against_meter(trait, target)
    for target, counts in digest.classes.items():
        yield _tag("h2", target) + _table(["Class", "Leaves"], counts.most_common())
    yield from _distrust(digest)
    yield "</html>\n"


def _treatment_column(digest: Digest, chosen: str | None) -> str | None:
    results = (r for t in digest.traits.values() for v in t.visits.values() for r in v.values())
    columns = {column_key(name) for r in results if r.listed for name in r.listed.columns}
    if chosen and column_key(chosen) not in columns:
        raise UsageError(
            f"The plot list of these scans has no column {chosen!r}",
            f"Its columns are: {', '.join(sorted(columns)) or 'none'}.",
        )
    return column_key(chosen) if chosen else next((c for c in _TREATMENTS if c in columns), None)


def _treatment_of(result: PlotResult, column: str | None) -> str:
    cells = result.listed.columns.items() if result.listed else ()
    return next((text for name, text in cells if column_key(name) == column), "")


def _by_treatment(plots: dict[str, PlotResult], column: str | None) -> dict[str, list[float]]:
    """Plots are the replicates: leaves of one plot are not independent."""
    groups = defaultdict(list)
    for result in plots.values():
        if result.mean.count and (name := _treatment_of(result, column)):
            groups[name].append(result.mean.value)
    return dict(sorted(groups.items(), key=lambda item: (len(item[0]), item[0])))


def _visit(trait: Trait, visit: Visit, target: str, treatment: str | None) -> Iterator[str]:
    plots = dict(sorted(trait.visits[visit].items(), key=lambda item: (len(item[0]), item[0])))
    valued = {name: result for name, result in plots.items() if result.mean.count}
    yield from _maps(valued, trait.places[visit].points, target)
    if groups := _by_treatment(plots, treatment):
        rows = []
        for name, values in groups.items():
            mean = Mean(values)
            reach = mean.sd and student_95(mean.count - 1) * mean.sd / math.sqrt(mean.count)
            rows.append((name, mean.count, mean.value, reach))
        yield _tag("h4", f"By {treatment}")
        yield _tag("p", "The mean of the plots' means, with its 90 % confidence interval.")
        if len(rows) <= _MAX_CHARTED:
            yield charts.ranges([(n, m, reach or 0, groups[n]) for n, _, m, reach in rows], target)
        yield _table([str(treatment), "Plots", "Mean", "±"], rows)
    yield _tag("h4", "By plot")
    if 1 < len(valued) <= _MAX_CHARTED:
        yield _tag("p", "Each plot's mean and standard deviation.")
        spreads = [(n or "no plot", r.mean.value, r.mean.sd or 0, ()) for n, r in valued.items()]
        yield charts.ranges(spreads, target)
    table = _table(
        ["Plot", treatment or "", "Mean", "SD", "Values", "Left out"],
        (
            (
                name or "no plot",
                _treatment_of(r, treatment),
                r.mean.value if r.mean.count else None,
                r.mean.sd,
                r.mean.count,
                r.left_out,
            )
            for name, r in plots.items()
        ),
    )
    yield _folded("Table of plots", table, is_open=len(plots) <= 12)


def _maps(plots: dict[str, PlotResult], scans: list[charts.Point], target: str) -> Iterator[str]:
    listed = [(r.listed, r.mean.value) for r in plots.values() if r.listed]
    grid = [
        (p.column, p.row, v, p.id) for p, v in listed if p.column is not None and p.row is not None
    ]
    placed = [
        (p.latitude, p.longitude, v, p.id)
        for p, v in listed
        if p.latitude is not None and p.longitude is not None
    ]
    if grid and len({point[:2] for point in grid}) == len(grid):
        yield _tag("h4", "Map by row and column") + charts.grid_map(grid, target)
    if scans or placed:
        yield _tag("h4", f"Map of {'scans' if scans else 'plots'}")
        yield charts.position_map(scans or placed, target)
    elif not grid:
        yield _tag("p", "No map: that takes GPS, or a plot list with rows and columns.")


def _over_time(trait: Trait, target: str, treatment: str | None) -> Iterator[str]:
    kinds = {(visit.crop, visit.scale) for visit in trait.visits}
    lines: dict[str, dict[int, Mean]] = defaultdict(lambda: defaultdict(Mean))
    days = {}
    # A corrected day beside an uncorrected one would show a step that is not in the crop.
    corrected = {series for series, _ in trait.corrections}
    is_mixed = bool(corrected) and any(visit.series not in corrected for visit in trait.visits)
    for visit, plots in sorted(trait.visits.items()):
        if visit.day == UNDATED:
            continue
        if is_mixed:
            plots = {name: replace(r, mean=r.uncorrected) for name, r in plots.items()}
        by_plot = {name: [r.mean.value] for name, r in plots.items() if r.mean.count}
        if len(by_plot) > len(charts.LINES):
            by_plot = {"all plots": [value for (value,) in by_plot.values()]}
        for name, values in (_by_treatment(plots, treatment) or by_plot).items():
            kind = f" ({visit.crop} {visit.scale})".replace("( ", "(") if len(kinds) > 1 else ""
            days[day := date.fromisoformat(visit.day).toordinal()] = visit.day
            for value in values:
                lines[(name or "no plot") + kind][day].add(value)
    yield _tag("h3", "Over time")
    if len(days) < 2:
        yield _tag("p", "These values come from fewer than two days.")
        return
    if is_mixed:
        yield _tag("p", "Only some series have a correction, so all are drawn without it.")
    points = {name: [(d, m.value) for d, m in line.items()] for name, line in lines.items()}
    yield charts.over_time(points, days, target)


def _against_meter(trait: Trait, target: str) -> Iterator[str]:
    yield _tag("h3", "Against the meter")
    if not (pairs := trait.comparisons()):
        yield _tag(
            "p", "No reading is paired with these scans, so nothing checks or corrects them."
        )
        return
    yield charts.against_meter(pairs[:: 1 + len(pairs) // MAX_POINTS], target)
    misses = {"The model alone": [p.uncorrected - p.measured for p in pairs]}
    if trait.corrections:
        misses["As exported"] = [p.corrected - p.measured for p in pairs]
    yield _table(
        ["", "Pairs", "Mean error", "RMSE"],
        ((name, len(e), *_bias_and_rmse(e)) for name, e in misses.items()),
    )
    if trait.corrections:
        yield _tag(
            "p",
            "The corrections were fitted to these same readings, which flatters the second row. "
            "The exported intervals come from readings left out in turn.",
        )
        yield _table(["Series", "Correction"], trait.corrections)


def _bias_and_rmse(errors: list[float]) -> tuple[float, float]:
    bias, rmse = Mean(errors).value, math.sqrt(Mean(e * e for e in errors).value)
    return bias if abs(bias) > rmse / 200 else 0.0, rmse


def _distrust(digest: Digest) -> Iterator[str]:
    yield _tag("h2", "Scans to distrust")
    if not digest.distrusted:
        yield _tag("p", "None.")
    else:
        rows = (
            (
                s.scan.id,
                (s.scan.time or "")[:16].replace("T", " "),
                s.place.plot,
                ", ".join(map(str, regions)),
                ", ".join(reasons),
            )
            for s, regions, reasons in digest.listed
        )
        table = _table(["Scan", "Time", "Plot", "Leaves", "Flags"], rows)
        title = f"{len(digest.listed)} of {digest.distrusted}; an export flags them all"
        yield _folded(title, table) if digest.distrusted > 25 else table
    if digest.flags:
        ranked = sorted(digest.flags.items(), key=lambda item: (-flag(item[0]).grade, -item[1]))
        yield _table(
            ["Flag", "Grade", "Scans", "Meaning"],
            (
                (n, flag(n).grade.name.lower().replace("_", " "), c, flag(n).words)
                for n, c in ranked
            ),
        )
