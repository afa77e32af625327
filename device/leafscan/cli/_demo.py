"""The demo's script: an operator at the real daemon, with simulated devices and leaves."""

import os
import random
import shlex
import shutil
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import fmean

from leafscan.errors import DeviceError, UsageError
from leafscan.records.log import Log
from leafscan.records.rows import leaf_rows
from leafscan.records.tables import write_rows
from leafscan.service.config import Config, Page, Storage
from leafscan.service.controller import Controller
from leafscan.service.daemon import Daemon
from leafscan.service.status import Status

TRAYS, LEAVES = 6, 10
METER_BIAS, METER_NOISE = 3.0, 0.7  # in SPAD: a crop that the default model has not met
_MARKER = "SIMULATED.txt"
_FOLDERS = ("captures", "overlays", "data")
_TABLE = "leaves.csv"


def demonstrate(out: Path) -> None:
    if os.name != "posix":
        raise DeviceError("The simulated devices need Linux or macOS", "On Windows, use WSL.")
    from leafscan.simulators.rig import Rig
    from leafscan.simulators.sources import Trays

    _clear(out)
    print("All of this is simulated: camera, meter, GPS and leaves. The software is the real one.")
    trays, noise = Trays(TRAYS, LEAVES), random.Random(0)
    with Rig(trays) as rig, _running(rig.settings(), out / "data") as control:

        def scan(panel: bool) -> None:
            trays.scene(panel)
            control.scan("button", panel)
            _wait(lambda: not (control.requests.unfinished_tasks or control.processor.backlog))

        scan(panel=True)
        print(f"\nPanel:  {control.status.message[0]}")
        for number in range(1, TRAYS + 1):
            control.set_plot(f"P{number}")
            scan(panel=False)
            typed = number == TRAYS
            for spad in trays.true_spad:
                value, last = spad + noise.gauss(METER_BIAS, METER_NOISE), control.history[-1]
                if typed:
                    control.type_reading(f"{value:.1f}")
                else:
                    rig.meter.clamp(value)
                _wait(lambda last=last: control.history[-1] is not last)  # type: ignore[misc]
            (logged,) = control.log.last_scans()
            print(
                f"Tray {number}: {len(logged.scan.regions)} leaves, paired with "
                f"{len(control.log.readings(scan=logged.scan.id))} readings "
                + ("typed in" if typed else "from the meter")
            )
        rig.camera.write_card(out / "captures")
        _export(control.log, out)
    table, model, data = (shlex.quote(str(out / name)) for name in (_TABLE, "mine.onnx", "data"))
    print(
        f"\n{out} now holds the captures, their overlays, the log and {_TABLE}. Try next:\n"
        f"  leafscan scan {shlex.quote(str(out / 'captures'))}\n"
        f"  leafscan export --data {data} --format csv\n"
        f"  leafscan train {table} --target spad --out {model}\n"
        "  leafscan run --simulate"
    )


def _clear(out: Path) -> None:
    """Remove what an earlier demo wrote, and nothing else."""
    there = [out / name for name in (*_FOLDERS, _TABLE) if (out / name).exists()]
    if there and not (out / _MARKER).exists():
        raise UsageError(f"{there[0]} is not the demo's", "Choose another folder with --out.")
    for path in there:
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    (out / "overlays").mkdir(parents=True)
    (out / _MARKER).write_text(
        f"`leafscan demo` simulated these, and replaces them when it runs again: "
        f"{', '.join(_FOLDERS)} and {_TABLE}.\n"
    )


@contextmanager
def _running(devices: dict, data: Path) -> Iterator[Controller]:
    config = Config(series="demo", storage=Storage(0, 0.05), page=Page(port=0), **devices)
    done = threading.Event()
    with Daemon(config, data, Status(lambda line: None)) as daemon:
        loop = threading.Thread(target=daemon.run, args=(done.is_set,))
        loop.start()
        try:
            _wait(lambda: daemon.control.gps and daemon.control.gps.fix)
            yield daemon.control
        finally:
            done.set()
            loop.join()


def _wait(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 120
    while not condition():
        if time.monotonic() > deadline:
            raise DeviceError("The simulated devices do not answer")
        time.sleep(0.003)


def _export(log: Log, out: Path) -> None:
    for number, logged in enumerate(log.scans()):
        if jpeg := log.overlay(logged.scan.id):
            (out / "overlays" / f"IMG_{number:04}.jpg").write_bytes(jpeg)
    rows = list(leaf_rows(log))
    write_rows(rows, "csv", out / _TABLE)
    columns = ["plot", "region", "area_cm2", "ndre", "spad_uncorrected", "spad_pred"]
    print("\nThe last tray:", flush=True)
    write_rows(rows[-LEAVES:], "table", None, [*columns, "spad_low", "spad_high", "spad"])
    paired = [row for row in rows if row.get("spad") and row.get("spad_uncorrected")]
    for correction in log.corrections("demo"):
        before, after = (
            fmean(abs(float(row[name] or 0) - float(row["spad"] or 0)) for row in paired)
            for name in ("spad_uncorrected", "spad_pred")
        )
        print(
            f"\nThe simulated meter reads {METER_BIAS:g} high. Correction: {correction.fit}.\n"
            f"Mean difference from those readings: {before:.1f} before, {after:.1f} after."
        )
