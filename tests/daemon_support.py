import os
import random
import re
import subprocess
import sys
import threading
import time
from bisect import bisect
from contextlib import ExitStack, contextmanager
from pathlib import Path

from leafscan.records.log import Log
from leafscan.records.rows import leaf_rows
from leafscan.service.config import Config, Page
from leafscan.service.daemon import Daemon
from leafscan.service.status import Status
from leafscan.simulators.rig import Rig
from leafscan.simulators.sources import Trays


def wait_for(condition, timeout_s=60):
    """The condition's first true value. The limit is only there to end a test that has failed."""
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value


class Bench:
    """A daemon on a thread, with the simulated devices around it and every line it has written."""

    def __init__(self, rig, daemon, lines):
        self.rig, self.camera, self.lines = rig, rig.camera, lines
        self.daemon, self.control, self.log = daemon, daemon.control, daemon.log
        self.signals = []
        daemon.status.sound = self.signals.append

    def idle(self):
        control = self.control
        wait_for(lambda: not (control.requests.unfinished_tasks or control.processor.backlog))

    def scan(self, panel=False):
        """Press the button, and give the trigger as it stands once all is quiet."""
        self.control.scan("button", panel)
        self.idle()
        return self.log.last_triggers()[0]

    def clamp(self, value):
        told = len(self.lines)
        self.rig.meter.clamp(value)
        wait_for(lambda: any("Reading" in line for line in self.lines[told:]))

    def told(self, words):
        return wait_for(lambda: [line for line in self.lines if words in line])

    def trouble(self, part, present=True):
        wait_for(lambda: (part in self.daemon.status.problems) == present)

    def measured(self):
        """The reading of each row of the export."""
        return [row.get("spad") for row in leaf_rows(self.log)]


@contextmanager
def running(data, rig=None, leaves=3, serial=False, backend=None, **settings):
    with ExitStack() as stack:
        rig = rig or stack.enter_context(Rig(Trays(1, leaves), serial))
        rig.gps.tick_s = 0.1
        config = Config(**{"page": Page(port=0)} | rig.settings() | settings)
        lines, done = [], threading.Event()
        daemon = stack.enter_context(Daemon(config, data, Status(lines.append), backend))
        bench = Bench(rig, daemon, lines)
        loop = threading.Thread(target=daemon.run, args=(done.is_set,))
        loop.start()
        stack.callback(loop.join)
        stack.callback(done.set)
        bench.told("Ready")
        yield bench


def write_config(path, rig, more=""):
    path.write_text(f'[camera]\naddress = "{rig.http.address}"\n[page]\nport = 0\n{more}')
    return path


def start(*words, prefix=(), **options):
    """`leafscan run` as a process of its own."""
    command = [*prefix, sys.executable, "-m", "leafscan", "run", *map(str, words)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options)


def read_until(process, pattern):
    for line in process.stdout:
        if found := re.search(pattern, line):
            return found
    raise AssertionError(f"the daemon ended before it wrote {pattern}")


def cpu_s(process):
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def kill_repeatedly(folder, kills, latest_s):
    """Kill a scanning daemon at random moments, then check the log against the camera's count."""
    moments, announced = random.Random(0), []
    with Rig(Trays(1, 3)) as rig:
        rig.camera.source.scene(False)
        config = write_config(folder / "leafscan.toml", rig, "[storage]\nframes_gb = 0.05")
        for kill in range(kills + 1):
            process = start("--config", config, "--data", folder, "--interval", 0.05)
            with process:
                if kill == kills:  # the last run tidies up, and stops as asked
                    announced += read_until(process, r"scan=(\S+)").groups()
                    process.terminate()
                else:
                    if kill % 10:  # the others die while they start
                        announced += read_until(process, r"scan=(\S+)|Ready").groups()
                    # By its own CPU time, so that a busy machine does not make every kill early.
                    due_s = cpu_s(process) + moments.uniform(0, latest_s)
                    while cpu_s(process) < due_s and process.poll() is None:
                        time.sleep(0.005)
                    time.sleep(moments.uniform(0, 0.02))
                    process.kill()
                announced += re.findall(r"scan=(\S+)", process.stdout.read())
        assert process.returncode == 0
    announced = [name for name in announced if name]
    with Log(folder) as log:
        assert log.store.value("PRAGMA integrity_check") == "ok"
        scans = [logged.scan.id for logged in log.scans()]
        waiting = log.waiting_triggers()
    assert len(set(announced)) == len(announced) and len(set(scans)) == len(scans)
    assert set(announced) <= set(scans) <= {e.shot.id for e in rig.camera.exposures}
    # The clock is shared, so each exposure can be laid at the door of one trigger.
    with Log(folder) as log:
        triggers = log.triggers()
        times = [trigger.monotonic_s for trigger in triggers]
        owners = [triggers[bisect(times, e.monotonic_s) - 1] for e in rig.camera.exposures]
        assert len({trigger.id for trigger in owners}) == len(owners)
        for trigger, exposure in zip(owners, rig.camera.exposures, strict=True):
            assert trigger in waiting or log.scans_of_trigger(trigger.id) == [exposure.shot.id]
    assert not any("capture" in trigger.details for trigger in waiting)
    return {
        "exposures": len(owners),
        "scans": len(scans),
        "announced": len(announced),
        "exposures waiting for frames": len(owners) - len(scans),
        "triggers waiting": len(waiting),
    }
