"""Every command, the Python API and the page, on a small input and on ten times the usual.

python benchmarks/commands.py ../shared/data [files] [log] [page] [fixed]

The usual is taken to be 30 captures, photos or spectrum files, a table of 300 rows to fit or 10,000
to predict, and a field day of 500 scans of ten leaves, 300 plots and 300 readings. Linux only.
"""

import argparse
import csv
import itertools
import json
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from datetime import UTC, datetime, timedelta
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from daemon_support import running, write_config
from leafscan import api
from leafscan.records.log import Log
from leafscan.results import Prediction, Region, Scan
from leafscan.simulators.rig import Rig
from leafscan.simulators.sources import Trays
from log_scale import BANDS, OTHERS
from training_speed import drawn_table


def command(label, *words):
    words = ["/usr/bin/time", "-f", "%e %U %S %M", sys.executable, "-m", "leafscan", *words]
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True)
    assert not done.returncode, done.stderr
    wall_s, user_s, system_s, peak_kb = map(float, done.stderr.split()[-4:])
    print(f"  {label:28}{wall_s:8.2f} s{user_s + system_s:8.2f} s CPU{peak_kb / 1024:6.0f} MB")


def call(label, action, runs=1):
    times = []
    for _ in range(runs):
        began = time.perf_counter()
        action()
        times.append(time.perf_counter() - began)
    print(f"  {label:28}{statistics.median(times):9.3f} s")


def copies(files, folder, count):
    """Each ends in other bytes, so that it is a new scan."""
    folder.mkdir()
    for number, file in zip(range(count), itertools.cycle(files)):
        content = file.read_bytes() + b"\n" * (1 + number)
        (folder / f"leaf{number}{file.suffix}").write_bytes(content)
    return folder


def captures(folder, count):
    """With no light sensor, so the panel in the first has to be found for the rest."""
    folder.mkdir()
    trays, start = Trays(4), datetime.now(UTC)
    for number in range(count):
        shot = trays(False, start + timedelta(seconds=number))
        for band in range(shot.bands):
            (folder / f"IMG_{number:04d}_{band + 1}.tif").write_bytes(shot.read(band))
    return folder


def files(data, folder, large):
    count, to_fit, to_predict = (300, 3000, 100_000) if large else (1, 30, 10)
    print(f"{count} files, {to_fit} rows to fit, {to_predict} to predict")
    logged = ("--data", folder / "data", "--out", folder / "rows.csv")
    frames = captures(folder / "captures", count)
    command("scan captures", "scan", frames, *logged)
    command("scan them again", "scan", frames, *logged)
    command("scan with overlays", "scan", frames, "--overlays", folder / "overlays", *logged)
    command("panel", "panel", frames)
    call("api.scan", lambda: api.scan(frames))
    call("api.panel", lambda: api.panel(frames))
    shutil.rmtree(frames)
    photos = copies(sorted(data.glob("photos/papaya/*/*/*.jpg")), folder / "photos", count)
    command("scan photos", "scan", photos, *logged)
    spectra = [*data.glob("spectra/instrument-files/*_001.sig"), *data.glob("spectra/*/*.asd")]
    command("scan spectra", "scan", copies(spectra, folder / "spectra", count), *logged)
    table = drawn_table(data, to_fit, folder / "fit.csv")
    command("train", "train", table, "--target", "spad", "--out", folder / "mine.onnx")
    table = drawn_table(data, to_predict, folder / "new.csv")
    command("predict", "predict", table, "--out", folder / "rows.csv")
    command("predict, that model", "predict", table, "--model", folder / "mine.onnx", *logged[2:])
    with table.open() as stream:
        rows = [{name: float(cell) for name, cell in row.items()} for row in csv.DictReader(stream)]
    call("api.predict", lambda: api.predict(rows))


def field_day(folder, scans):
    """A log of today, with a plot list, and a table of readings for it."""
    plots = max(scans * 3 // 5, 6)
    lines = [f"P{n},{n // 30 + 1},{n % 30 + 1},N{n % 4}" for n in range(plots)]
    (folder / "plots.csv").write_text("\n".join(["plot_id,row,column,treatment", *lines]))
    command("plots load", "plots", "load", folder / "plots.csv", "--data", folder / "data")
    start, readings = datetime.now(UTC) - timedelta(seconds=60), ["scan,leaf,spad"]
    picture = Trays(1)(False, start).read(0)[:60_000]
    with Log(folder / "data") as log, log.transaction():
        for index in range(scans):
            when = (start + timedelta(milliseconds=10 * index)).isoformat()
            spads = [round(random.gauss(40, 6), 2) for _ in range(10)]
            regions = tuple(
                Region(
                    number,
                    BANDS | {name: round(random.random(), 4) for name in OTHERS},
                    predictions=(Prediction("spad", "m", spad, spad - 8, spad + 8),),
                )
                for number, spad in enumerate(spads, 1)
            )
            scan = Scan(f"c{index}", "", "rededge", "panel", when, "", "leaf", regions=regions)
            trigger = log.add_trigger(time=when, plot=f"P{index * (plots - 1) // scans}")
            log.add_scan(scan, picture, trigger=trigger)
            if index < plots:
                readings.append(f"c{index},1,{spads[0] + random.gauss(2, 2):.1f}")
    (folder / "readings.csv").write_text("\n".join(readings))
    command(
        "readings import", "readings", "import", folder / "readings.csv", "--data", folder / "data"
    )


def log(data, folder, large):
    scans = 5000 if large else 10
    print(f"A day of {scans} scans")
    field_day(folder, scans)
    here, card = ("--data", folder / "data"), folder / "card"
    command("readings add", "readings", "add", "41", "--scan", "last", "--leaf", "2", *here)
    command("readings list", "readings", "list", *here)
    command("readings move", "readings", "move", "1", "--scan", "last", "--leaf", "3", *here)
    command("readings undo", "readings", "undo", "1", *here)
    command("plots list", "plots", "list", *here)
    command("plots assign", "plots", "assign", "1", "last", "--shift", "1", *here)
    command("export, to the screen", "export", *here)
    for name in ("a.csv", "a.xlsx", "a.geojson"):
        command(f"export {name[2:]}", "export", "--out", folder / name, *here)
    command("export by plot", "export", "--by", "plot", "--out", folder / "b.csv", *here)
    for form, name in (("fieldbook-database", "c.csv"), ("fieldbook-table", "d.csv")):
        command(f"export {form}", "export", "--format", form, "--out", folder / name, *here)
    command("report", "report", "--out", folder / "a.html", *here)
    command("prepare", "prepare", card, "--plots", folder / "plots.csv")
    command("sync", "sync", card, *here)
    command("sync, nothing new", "sync", card, *here)
    command("merge", "merge", card, "--data", folder / "laptop")
    command("repredict", "repredict", *here)


def page(data, folder, large):
    scans = 5000 if large else 10
    print(f"The page, after {scans} scans today")
    field_day(folder, scans)
    with running(folder / "data", leaves=10) as bench:

        def ask(path, action=None):
            body = action and json.dumps(action).encode()
            request = urllib.request.Request(
                bench.daemon.page.url + path, body, {"X-Leafscan": "1"}
            )
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
                request
            ) as reply:
                reply.read()

        bench.scan(), bench.scan()
        bench.camera.source.scene(False)
        call("scan, until logged", lambda: (ask("do", {"do": "scan"}), bench.idle()), 5)
        for path in ("", "state", "plots", "overlay?scan=c1", "today.csv"):
            call(f"/{path}", lambda path=path: ask(path), 3)
        for action in ({"do": "next"}, {"do": "reading", "text": "41"}, {"do": "undo"}):
            call(action["do"], lambda action=action: (ask("do", action), bench.idle()), 5)


def fixed(data, folder, large):
    if large:
        return
    print("Commands with no input")
    command("--help", "--help")
    command("scan --help", "scan", "--help")
    command("demo", "demo", "--out", folder / "demo")
    with Rig(Trays(1)) as rig:
        rig.camera.source.scene(False)
        settings = ("--config", write_config(folder / "a.toml", rig), "--data", folder)
        command("doctor", "doctor", *settings)
        command("page", "page", *settings)
    command("run --replay", "run", "--replay", folder / "demo/captures", "--data", folder / "data")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (files, log, page, fixed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=list(parts))
    args = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    random.seed(0)
    for name, large in itertools.product(args.parts, (False, True)):
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](args.data, Path(scratch), large)
