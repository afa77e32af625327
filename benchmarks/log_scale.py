"""Time and peak memory of the log's commands, on a short log and on a long one.

python benchmarks/log_scale.py [SCANS]

Each scan is one canopy with 45 numbers, a trigger and a plot; every hundredth has an overlay of
60 kB, and every tenth plot a reading. A day has 5,000 scans.
"""

import os
import random
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path

from leafscan.measure.indices import INDICES
from leafscan.records.log import Log
from leafscan.records.rows import scan_rows
from leafscan.records.selection import Selection
from leafscan.results import Prediction, Region, Scan

BANDS = {"r475": 0.04, "r560": 0.11, "r668": 0.04, "r717": 0.26, "r842": 0.48}
OTHERS = [*INDICES, *(f"extra_{index}" for index in range(18))]
START = 1_780_300_000


def moment(index):
    return START + index // 5000 * 86400 + index % 5000


def add(log, index):
    when = datetime.fromtimestamp(moment(index), UTC).isoformat()
    plot, spad = str(index % 5000 // 20), round(random.gauss(40, 5), 2)
    values = BANDS | {name: round(random.random(), 4) for name in OTHERS}
    region = Region(1, values, predictions=(Prediction("spad", "m", spad, spad - 8, spad + 8),))
    position = {"latitude": 48 + random.random() / 1e3, "longitude": 9 + random.random() / 1e3}
    scan = Scan(
        f"c{index}", "", "rededge", "panel", when, "", "canopy", regions=(region,), **position
    )
    trigger = log.add_trigger(time=when, plot=plot)
    log.add_scan(scan, None if index % 100 else os.urandom(60_000), trigger=trigger)
    if index % 200 == 0:
        log.add_reading("spad", random.gauss(44, 2), plot=plot, trigger=trigger, time=when)


# The kernel's count of a child's peak starts from its parent's size, so the child reads its own.
REPORTING = """
import sys, time
from leafscan.cli import main
assert main(sys.argv[1:]) == 0
peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(time.process_time(), peak.split()[1])
"""


def command(label, *words):
    began = time.monotonic()
    words = [sys.executable, "-c", REPORTING, *map(str, words)]
    cpu_s, peak_kb = map(
        float, subprocess.run(words, capture_output=True, check=True).stdout.split()
    )
    wall_s = time.monotonic() - began
    print(f"  {label:26}{cpu_s:7.2f} s CPU{wall_s:8.2f} s wall{peak_kb / 1024:6.0f} MB", flush=True)


def repeated(label, action):
    began = time.process_time()
    for turn in range(100):
        action(turn)
    print(f"  {label:26}{(time.process_time() - began) * 10:7.2f} ms CPU", flush=True)


def measure(count, folder):
    print(f"{count:,} scans")
    data, card = ("--data", folder / "data"), folder / "card"
    with Log(folder / "data") as log:
        for start in range(0, count, 1000):
            with log.transaction():
                for index in range(start, min(count, start + 1000)):
                    add(log, index)
        today = Selection(since=moment((count - 1) // 5000 * 5000))
        repeated(
            "the last ten scans' rows", lambda _: [scan_rows(log, s) for s in log.last_scans(10)]
        )
        repeated("today's count", lambda _: log.count_scans(today))
        command("prepare", "prepare", card)
        command("first sync", "sync", card, *data)
        command("sync with nothing new", "sync", card, *data)
        command("merge", "merge", card, "--data", folder / "laptop")
        command("merge again", "merge", card, "--data", folder / "laptop")
        for name in ("a.csv", "a.geojson"):
            command(f"export {name[2:]}", "export", "--out", folder / name, *data)
        command("export by plot", "export", "--by", "plot", "--out", folder / "b.csv", *data)
        command(
            "export of a day, xlsx",
            "export",
            "--series",
            log.last_scans()[0].place.series,
            "--out",
            folder / "a.xlsx",
            *data,
        )
        command("report", "report", "--out", folder / "a.html", *data)
        repeated("logging trigger and scan", lambda turn: add(log, count + turn))
    command("sync of 100 more", "sync", card, *data)


if __name__ == "__main__":
    for scans in (10, int(sys.argv[1]) if sys.argv[1:] else 100_000):
        with tempfile.TemporaryDirectory() as name:
            measure(scans, Path(name))
