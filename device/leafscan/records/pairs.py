"""Predictions beside the readings of the same leaf, plant or plot, and the fits to them."""

from collections import defaultdict

from leafscan.predict.correction import Pair, fit_correction
from leafscan.records.entries import VISIT_S, SeriesCorrection
from leafscan.records.index import Query

Group = tuple[str, str, str | None, str]  # target, model, crop, scale

_DAY = "date(epoch, 'unixepoch', 'localtime')"
_VISIT = f"""s.series = ?1 AND (coalesce(abs(s.epoch - r.epoch), 0) <= {VISIT_S}
    OR abs(strftime('%s', s.fired) - r.epoch) <= {VISIT_S})"""
# What groups readings of one thing, which readings those are, and which estimates they cover.
_LEVELS = [
    ("scan, region", "region IS NOT NULL", "s.id = r.scan AND e.region = r.region"),
    (
        f"plot, plant, {_DAY}",
        "plant IS NOT NULL",
        f"{_VISIT} AND s.plant = r.plant AND (r.plot IS NULL OR +s.plot = r.plot)",
    ),
    (f"plot, {_DAY}", "plant IS NULL AND plot IS NOT NULL", f"{_VISIT} AND s.plot = r.plot"),
]


def series_pairs(query: Query, series: str) -> dict[Group, list[Pair]]:
    pairs: dict[Group, list[Pair]] = defaultdict(list)
    for keys, which, covered in _LEVELS:
        for target, model, crop, scale, *numbers in query(
            f"""SELECT e.target, e.model, s.crop, s.scale, avg(e.value), r.measured, avg(e.margin),
                    max(0, avg(e.value * e.value) - avg(e.value) * avg(e.value))
                FROM (SELECT min(id) AS first, scan, region, plot, plant, epoch, target,
                          avg(value) AS measured FROM readings
                      WHERE series = ?1 AND NOT undone AND {which} GROUP BY {keys}, target) r
                CROSS JOIN live_scans s CROSS JOIN estimates e
                WHERE e.scan = s.n AND e.target = r.target AND {covered}
                GROUP BY r.first, e.model, s.crop, s.scale""",
            series,
        ):
            pairs[target, model, crop, scale].append(Pair(*numbers))
    return pairs


def fit_series(query: Query, series: str) -> list[SeriesCorrection]:
    fits = {group: fit_correction(pairs) for group, pairs in series_pairs(query, series).items()}
    return [SeriesCorrection(*group, fit) for group, fit in fits.items() if fit]
