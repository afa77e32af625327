"""`leafscan run` and its companions as whole commands."""

import csv
import json
import os
import re
import shutil
import signal
import socket
import threading
from contextlib import closing

import pytest

from daemon_support import kill_repeatedly, read_until, running, start, wait_for, write_config
from leafscan.records.log import Log
from leafscan.service import processing
from leafscan.simulators.meters import SimulatedLineMeter
from leafscan.simulators.rig import Rig
from leafscan.simulators.sources import Trays


def test_simulate_needs_no_configuration_and_stops_cleanly(tmp_path):
    with start("--simulate", "--data", tmp_path, "--interval", 0.2) as process:
        scan = read_until(process, r"scan=(\S+).*spad_pred=\d")[1]
        process.send_signal(signal.SIGTERM)
        process.communicate()
    with Log(tmp_path) as log:
        assert (process.returncode, log.waiting_triggers()) == (0, [])
        assert "simulated" in log.scan(scan).scan.flags


def test_kills_lose_nothing(tmp_path):
    assert kill_repeatedly(tmp_path, kills=4, latest_s=0.4)["scans"] > 0


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_each_step_is_synced_before_the_next(tmp_path):
    trace = tmp_path / "trace"
    strace = ["strace", "-f", "-y", "-s60", "-o", trace, "--seccomp-bpf"]
    strace += ["-e", "trace=fsync,fdatasync,write,pwrite64,sendto"]
    with Rig(Trays(1, 3)) as rig:
        rig.camera.source.scene(False)
        config = write_config(tmp_path / "leafscan.toml", rig)
        words = ("--config", config, "--data", tmp_path / "data", "--interval", 1000)
        with start(*words, prefix=strace, start_new_session=True) as process:
            read_until(process, "scan=")
            os.killpg(process.pid, signal.SIGTERM)
            process.communicate()
    steps = {
        "w": r"pwrite64\(.*sqlite-wal",
        "S": r"sync\(.*sqlite-wal",
        "!": r"GET /capture\?",
        "f": r"sync\(.*\.tif",
        "D": r"sync\(.*/spool(/\d+\.part)?>",
        "A": r'write\(1<.*"scan=',
    }
    lines = trace.read_text().splitlines()
    order = "".join(key for line in lines for key in steps if re.search(steps[key], line))
    assert re.search(r"w+S!w+SfffffDDw+SA", order), order


def test_systemd_hears_ready_and_pings_that_stop_when_the_work_hangs(tmp_path, monkeypatch):
    def heard_within(seconds):
        systemd.settimeout(seconds)
        try:
            return systemd.recv(100)
        except TimeoutError:
            return None

    def falls_silent_in(owner, method):
        release = threading.Event()
        with monkeypatch.context() as patch:
            patch.setattr(owner, method, lambda: release.wait())
            wait_for(lambda: heard_within(1) is None)
        release.set()
        return heard_within(60) == b"WATCHDOG=1"

    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"\0leafscan-test-{os.getpid()}")
        monkeypatch.setenv("NOTIFY_SOCKET", f"@leafscan-test-{os.getpid()}")
        monkeypatch.setenv("WATCHDOG_USEC", "400000")
        monkeypatch.setattr(processing, "HUNG_S", 1)
        with running(tmp_path) as bench:
            assert [heard_within(60) for _ in range(3)] == [b"READY=1", *[b"WATCHDOG=1"] * 2]
            assert falls_silent_in(bench.control.frames, "make_room")
            assert falls_silent_in(bench.control.processor.models, "refresh")


def test_replayed_captures_give_the_rows_of_scan(cli, real_data, tmp_path):
    def rows(*words):
        return [json.loads(line) for line in cli(*words, "--format", "jsonl")[1].splitlines()]

    assert cli("run", "--replay", real_data / "captures", "--data", tmp_path)[0] == 0
    expected, logged = rows("scan", real_data / "captures"), rows("export", "--data", tmp_path)
    assert len({row["scan"] for row in expected}) == 8
    for wanted, got in zip(expected, logged, strict=True):
        wanted = {name: cell for name, cell in wanted.items() if name != "source"}
        if wanted["time"] is None:  # the daemon knows when it fired
            wanted |= {"time": got["time"], "flags": wanted["flags"].replace("clock_unset", "")}
        if wanted["region"] is None:
            del wanted["spad_model"]
        for row in (wanted, got):
            row["flags"] = set(row["flags"].split(";")) - {""}
        assert wanted == {name: got.get(name) for name in wanted}


def test_the_demos_table_trains_a_model_that_the_daemon_runs(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "captures").mkdir()
    assert cli("demo", "--out", tmp_path)[0] == 2
    demo = tmp_path / "leafscan-demo"
    (demo / "data").mkdir(parents=True)
    for name in ("SIMULATED.txt", "notes.txt", "data/log.sqlite"):
        (demo / name).write_text("from an earlier run")
    status, out, _ = cli("demo")
    assert status == 0 and "simulated" in out and "Correction: bias" in out
    assert len(list(demo.glob("overlays/*.jpg"))) == 7 and (demo / "notes.txt").exists()
    with (demo / "leaves.csv").open() as stream:
        assert sum(bool(row["spad"]) for row in csv.DictReader(stream)) == 60
    pytest.importorskip("sklearn")
    options = ("--target", "spad", "--out", "mine.onnx", "--recipe", "tilted", "--jobs", 1)
    assert cli("train", demo / "leaves.csv", *options)[0] == 0
    with running(tmp_path / "data", models=("mine.onnx",)) as bench:
        bench.scan()
        predictions = [region.predictions[0] for region in bench.log.last_scans()[0].scan.regions]
        assert predictions[0].model.startswith("mine-")
        truth = [spad + 3 for spad in bench.camera.source.true_spad]
        assert [prediction.value for prediction in predictions] == pytest.approx(truth, abs=4)


def test_doctor_names_what_to_fix(cli, tmp_path):
    with Rig(Trays()) as rig:
        rig.gps.tick_s = 0.1
        more = f"[meter]\nport = '{rig.meter.path}'\n[gps]\nport = '{rig.gps.path}'"
        config = write_config(tmp_path / "leafscan.toml", rig, more)
        status, out, _ = cli("doctor", "--config", config)
        assert status == 0 and "48.50000, 9.25000" in out
        rig.meter.unplug()
        rig.http.unplug()
        status, out, _ = cli("doctor", "--config", config)
        assert (status, re.findall(r"FIX +(\w+)", out)) == (1, ["camera", "meter"])
        assert rig.camera.exposures == []


def test_the_meter_command_shows_bytes_and_values(cli, tmp_path):
    with closing(SimulatedLineMeter(tmp_path / "meter")) as meter:
        status, out, _ = cli("meter", meter.path, "--request", r"?\r", "--seconds", 2)
    assert status == 0 and "b'N=1 SPAD 41.7'  [4e 3d" in out and "value 41.7" in out
    assert "cable" in cli("meter", tmp_path / "meter")[2]
