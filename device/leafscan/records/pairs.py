"""Predictions beside the readings of the same leaf, plant or plot, and the fits to them."""

from collections import defaultdict

from leafscan.predict.correction import Pair, fit_correction
from leafscan.records.entries import SeriesCorrection
from leafscan.records.index import Query

Group = tuple[str, str, str | None, str]  # target, model, crop, scale

# The columns that name what was read, which readings those are, and which regions it covers.
_LEVELS = [
    ("scan, region", "region IS NOT NULL", "s.id = r.scan", "e.region = r.region"),
    (
        "plot, plant",
        "plant IS NOT NULL",
        "s.series = ?1 AND s.plant = r.plant AND (r.plot IS NULL OR +s.plot = r.plot)",
        "1",
    ),
    ("plot", "plant IS NULL AND plot IS NOT NULL", "s.series = ?1 AND s.plot = r.plot", "1"),
]


def series_pairs(query: Query, series: str) -> dict[Group, list[Pair]]:
    pairs: dict[Group, list[Pair]] = defaultdict(list)
    for keys, which, scans, regions in _LEVELS:
        for target, model, crop, scale, *numbers in query(
            f"""SELECT e.target, e.model, s.crop, s.scale, avg(e.value), r.measured, avg(e.margin),
                    max(0, avg(e.value * e.value) - avg(e.value) * avg(e.value))
                FROM (SELECT min(id) AS first, {keys}, target, avg(value) AS measured FROM readings
                      WHERE series = ?1 AND NOT undone AND {which} GROUP BY {keys}, target) r
                CROSS JOIN live_scans s ON {scans}
                CROSS JOIN estimates e ON e.scan = s.n AND e.target = r.target AND {regions}
                GROUP BY r.first, e.model, s.crop, s.scale""",
            series,
        ):
            pairs[target, model, crop, scale].append(Pair(*numbers))
    return pairs


def fit_series(query: Query, series: str) -> list[SeriesCorrection]:
    fits = {group: fit_correction(pairs) for group, pairs in series_pairs(query, series).items()}
    return [SeriesCorrection(*group, fit) for group, fit in fits.items() if fit]
