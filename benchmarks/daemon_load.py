"""The daemon's own CPU, memory and open files: idle, at one capture a second, and over a long run.

The simulated devices live in this process, so their work is not counted.
Usage: daemon_load.py [rate] [soak] [page]
"""

import os
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from daemon_support import cpu_s, read_until, running, start, write_config
from leafscan.records.log import Log
from leafscan.service.page.view import page_state
from leafscan.simulators.rig import Rig
from leafscan.simulators.sources import Trays
from log_scale import add


def footprint(process):
    pages = int(Path(f"/proc/{process.pid}/statm").read_text().split()[1])
    files = len(list(Path(f"/proc/{process.pid}/fd").iterdir()))
    return f"{pages * os.sysconf('SC_PAGE_SIZE') / 1e6:.0f} MB, {files} open files"


@contextmanager
def daemon(regions, *words):
    with tempfile.TemporaryDirectory() as name, Rig(Trays()) as rig:
        for _ in range(4):  # render every tray now
            rig.camera.source(False, rig.camera.now())
        rig.camera.source = Trays()
        more = f"[meter]\nport = '{rig.meter.path}'\n[gps]\nport = '{rig.gps.path}'\n"
        more += f"[scan]\nregions = '{regions}'\n[storage]\nframes_gb = 0.2"
        config = write_config(Path(name) / "leafscan.toml", rig, more)
        with start("--config", config, "--data", name, *words) as process:
            try:
                read_until(process, "Ready")
                yield process
            finally:
                process.terminate()
                process.communicate()


def scans(process, count):
    begun, used = time.monotonic(), cpu_s(process)
    for _ in range(count):
        read_until(process, "scan=")
    return time.monotonic() - begun, cpu_s(process) - used


def rate():
    with daemon("leaves") as process:
        time.sleep(2)
        used = cpu_s(process)
        time.sleep(30)
        print(f"idle: {100 * (cpu_s(process) - used) / 30:.2f} % of a core", flush=True)
    for regions in ("leaves", "canopy"):
        with daemon(regions, "--interval", 1) as process:
            scans(process, 20)  # until the budget for frames is full
            wall_s, used = scans(process, 30)
            print(f"{regions}: {30 / wall_s:.2f} scans/s, {1000 * used / 30:.0f} ms of CPU each")


def soak(total=5000):
    with daemon("leaves", "--interval", 0.01) as process:
        for step in range(1, 11):
            _, used = scans(process, total // 10)
            each = f"{10_000 * used / total:.0f} ms of CPU each"
            print(f"after {step * total // 10} scans: {footprint(process)}, {each}", flush=True)


def page():
    for count in (10, 100_000):
        with tempfile.TemporaryDirectory() as name:
            with Log(name) as log:
                for first in range(0, count, 1000):
                    with log.transaction():
                        for index in range(first, min(count, first + 1000)):
                            add(log, index)
            with running(Path(name)) as bench:
                for _ in range(10):
                    bench.scan()
                begun = time.thread_time()
                for _ in range(100):
                    page_state(bench.control)
                print(f"{count} scans: {10 * (time.thread_time() - begun):.1f} ms of CPU a page")


for part in sys.argv[1:] or ("rate", "soak", "page"):
    {"rate": rate, "soak": soak, "page": page}[part]()
