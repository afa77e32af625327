"""Predicting logged scans again, from the measurements that the log holds."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from leafscan.predict.model import Model
from leafscan.records.log import Log
from leafscan.records.selection import Selection
from leafscan.results import Scan

_BATCH = 200


def repredict(log: Log, models: Sequence[Model], selection: Selection) -> Iterator[str]:
    """Add a revision of each scan. Yields for each: new, unchanged, or unsuited to the models."""
    logged = log.scans(selection)
    while scans := [found.scan for found in islice(logged, _BATCH)]:
        suited: set[str] = set()
        for model in models:
            fitting = _suited(model, scans)
            redone = {scan.id: scan for scan in _predicted(model, fitting)}
            scans = [redone.get(scan.id, scan) for scan in scans]
            suited |= redone.keys()
        with log.transaction():
            added = {scan.id for scan in scans if scan.id in suited and log.add_scan(scan)}
        for scan in scans:
            yield "new" if scan.id in added else "unchanged" if scan.id in suited else "unsuited"


def _suited(model: Model, scans: list[Scan]) -> list[Scan]:
    columns = [tuple(scan.regions[0].values) if scan.regions else () for scan in scans]
    accepted = {names for names in set(columns) if names and model.accepts(names)}
    return [scan for scan, names in zip(scans, columns, strict=True) if names in accepted]


def _predicted(model: Model, scans: list[Scan]) -> Iterator[Scan]:
    """The model's answer takes the place of an earlier one for its target. Others stay."""
    rows = [scan.row(replace(region, predictions=())) for scan in scans for region in scan.regions]
    answers = iter(model.predict(rows) if rows else ())
    for scan in scans:
        regions = []
        for region, answer in zip(scan.regions, answers, strict=False):
            by_target = {p.target: p for p in (*region.predictions, answer)}
            regions.append(replace(region, predictions=tuple(by_target.values())))
        yield replace(scan, regions=tuple(regions))
