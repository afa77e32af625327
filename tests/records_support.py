"""Small made-up scans for the tests of the log."""

import csv
import io
import json
import re

from leafscan.records import parcels
from leafscan.records.rows import leaf_rows
from leafscan.records.selection import Selection
from leafscan.results import Prediction, Region, Scan

MODEL = "spad-0a1b2c3d"


def leaf(number, spad, flags=(), slot=None, model=MODEL):
    left = 0.09 * ((number if slot is None else slot) - 1)
    values = {
        "r475": 0.04,
        "r560": round(0.25 - 0.003 * spad, 5),
        "r668": 0.04,
        "r717": round(0.42 - 0.004 * spad, 5),
        "r842": 0.48,
        "area_cm2": 10.0 + number,
    }
    prediction = Prediction("spad", model, float(spad), spad - 8.0, spad + 8.0)
    return Region(number, values, tuple(flags), (left, 0.2, left + 0.08, 0.6), (prediction,))


def make_scan(id, spads=(30, 40, 50), **fields):
    defaults = {
        "source": f"{id}_1.tif",
        "sensor": "rededge",
        "calibration": "panel",
        "time": "2026-06-15T12:00:00+00:00",
        "regions": tuple(leaf(number, spad) for number, spad in enumerate(spads, 1)),
    }
    return Scan(id, **(defaults | fields))


def jsonl(text):
    return [json.loads(line) for line in text.splitlines()]


def csv_rows(text):
    return list(csv.DictReader(io.StringIO(text)))


def fill(log, count, start=0, **place):
    """`count` scans with a picture each, and a reading on every third."""
    with log.transaction():
        for index in range(start, start + count):
            id = f"{log.scanner[-4:]}-{index}"
            log.add_scan(make_scan(id, (30 + index % 20, 45)), id.encode() * 300, **place)
            if index % 3 == 0:
                log.add_reading("spad", 33 + index % 20 + index % 2, scan=id, region=1)


def everything(log):
    """What a merge must reproduce."""
    rows = {(row["scan"], row["region"]): row for row in leaf_rows(log)}
    return rows, {scan: log.overlay(scan) for scan, _ in rows}


def check_card(card, log):
    """Every name is legal on FAT, and every file that looks whole is whole."""
    paths = list(card.rglob("*"))
    assert len({str(path).lower() for path in paths}) == len(paths)
    for path in paths:
        assert re.fullmatch(r"[\w.-]*\w", path.name, re.ASCII), path
        if path.is_dir() or any(part.endswith(".part") for part in path.parts):
            continue
        content = path.read_bytes()
        if path.suffix == ".gz":
            parcels.unpack(parcels.Name.parse(path.name), content)
        elif path.suffix == ".jpg":
            assert content == log.overlay(path.stem.rpartition("-")[0])
        elif path.parent.name == "results" and path.suffix == ".csv":
            rows = csv_rows(content.decode("utf-8-sig"))
            assert content.endswith(b"\n")
            assert len(rows) == len(list(leaf_rows(log, Selection(days=(path.stem,)))))
        elif path.parent.parent.name == "frames" and path.name != "SHA256SUMS":
            assert content == (log.folder / "frames" / path.parent.name / path.name).read_bytes()
            assert (path.parent / "SHA256SUMS").exists()
