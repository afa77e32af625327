"""The daemon's own CPU, memory and open files: idle, at one capture a second, and over a long run.

The simulated devices live in this process, so their work is not counted.
Usage: daemon_load.py [SCANS of the long run, default 5000]
"""

import json
import os
import sys
import tempfile
import time
import urllib.request
from contextlib import contextmanager
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from daemon_support import read_until, start, write_config
from leafscan.simulators.rig import Rig
from leafscan.simulators.sources import Trays


def cpu_s(process):
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def footprint(process):
    pages = int(Path(f"/proc/{process.pid}/statm").read_text().split()[1])
    files = len(list(Path(f"/proc/{process.pid}/fd").iterdir()))
    return f"{pages * os.sysconf('SC_PAGE_SIZE') / 1e6:.0f} MB, {files} open files"


def page_ms(url):
    times = []
    for _ in range(20):
        begun = time.perf_counter()
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url + "state") as r:
            json.load(r)
        times.append(time.perf_counter() - begun)
    return 1000 * min(times)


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
                url = read_until(process, r"http://\S+")[0]
                read_until(process, "Ready")
                yield process, url
            finally:
                process.terminate()
                process.communicate()


def scans(process, count):
    begun, used = time.monotonic(), cpu_s(process)
    for _ in range(count):
        read_until(process, "scan=")
    return time.monotonic() - begun, cpu_s(process) - used


with daemon("leaves") as (process, _):
    time.sleep(2)
    used = cpu_s(process)
    time.sleep(30)
    print(f"idle: {100 * (cpu_s(process) - used) / 30:.2f} % of a core", flush=True)

for regions in ("leaves", "canopy"):
    with daemon(regions, "--interval", 1) as (process, _):
        scans(process, 3)
        wall_s, used = scans(process, 30)
        print(
            f"{regions}: {30 / wall_s:.2f} scans/s, {1000 * used / 30:.0f} ms of CPU each",
            flush=True,
        )

if total := int(sys.argv[1]) if len(sys.argv) > 1 else 5000:
    with daemon("leaves", "--interval", 0.01) as (process, url):
        for step in range(1, 11):
            _, used = scans(process, total // 10)
            print(
                f"after {step * total // 10} scans: {footprint(process)}, "
                f"{10_000 * used / total:.0f} ms of CPU each, page {page_ms(url):.1f} ms",
                flush=True,
            )
