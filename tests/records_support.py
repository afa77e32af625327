"""Small made-up scans for the tests of the log."""

import csv
import io
import json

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
