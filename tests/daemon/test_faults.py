"""Each fault is told, survived and recovered from, and nothing is exposed twice."""

import errno
import shutil
import time
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from daemon_support import running, wait_for
from leafscan.errors import StorageError
from leafscan.hardware import gps
from leafscan.hardware.controls import Signal
from leafscan.hardware.picamera import PiCameraSettings
from leafscan.runtime import shipped_model
from leafscan.service import acquisition, frames
from leafscan.service.camera_card import complete_from_card
from leafscan.service.config import Storage
from leafscan.simulators.photo import leaves_on_sheet
from leafscan.simulators.picamera import SimulatedPiCamera
from leafscan.simulators.rig import Rig
from leafscan.simulators.sources import Trays


@pytest.fixture(autouse=True)
def quick_checks(monkeypatch):
    monkeypatch.setattr(acquisition, "CHECK_S", 0.1)
    monkeypatch.setattr(acquisition, "RECHECK_S", 0.1)


@pytest.fixture
def bench(tmp_path):
    with running(tmp_path) as bench:
        yield bench


def assert_all_scanned(bench, count):
    wait_for(lambda: bench.log.count_scans() == count)
    bench.idle()
    scans = [logged.scan.id for logged in bench.log.scans()]
    assert scans == [exposure.shot.id for exposure in bench.camera.exposures]
    assert [line.split()[0] for line in bench.lines if "scan=" in line] == [
        f"scan={s}" for s in scans
    ]


def test_cables_pulled_and_replaced(tmp_path):
    with running(tmp_path, serial=True) as bench:
        rig = bench.rig
        for cable, part in [(rig.http, "camera"), (rig.serial, "camera"), (rig.meter, "meter")]:
            cable.unplug()
            bench.trouble(part)
            if part == "camera":
                assert (bench.scan().state, bench.signals[-1]) == ("not_fired", Signal.FAILED)
            cable.plug()
            bench.trouble(part, False)
        rig.serial.noisy = True
        bench.scan()
        rig.meter.send(b"\x80\xfe4\r\n")
        bench.told("garbled")
        bench.clamp(40)
        assert_all_scanned(bench, 1)


def test_a_cut_download_is_fetched_again(bench):
    bench.camera.cut_downloads = 2
    bench.scan()
    bench.told("again")
    assert_all_scanned(bench, 1)


def test_a_camera_that_hangs_after_the_exposure_and_then_reboots(tmp_path):
    with Rig(Trays(1, 3)) as rig:
        trays, camera = rig.camera.source, rig.camera
        trays.scene(False)

        def hang_once(panel, time):
            camera.source, camera.hung = trays, True
            return trays(panel, time)

        camera.source = hang_once
        settings = replace(rig.settings()["camera"], timeout_s=3, exposure_ms=2.0)
        with running(tmp_path, rig, camera=settings) as bench:
            assert bench.scan().state == "waiting"
            bench.trouble("camera")
            camera.hung = False
            assert_all_scanned(bench, 1)
            camera.reboot()
            trays.scene(False)
            bench.scan()
            assert_all_scanned(bench, 2)
            assert camera.exposures[1].manual["exposure1"] == 2.0


def test_a_capture_that_a_restart_made_the_camera_forget_comes_from_its_card(bench, tmp_path):
    bench.camera.source.scene(False)
    bench.camera.capture_s = 1000
    bench.control.scan("button")
    wait_for(lambda: "capture" in bench.log.last_triggers()[0].details)
    bench.camera.reboot()
    bench.told("waits for the camera's card")
    bench.camera.write_card(tmp_path / "card")
    complete_from_card(bench.log, tmp_path / "card")
    assert bench.log.scans_of_trigger(1) == [
        exposure.shot.id for exposure in bench.camera.exposures
    ]


def test_lost_gps_and_clocks_that_jump(bench, monkeypatch):
    monkeypatch.setattr(gps, "FIX_LASTS_S", 0.5)
    wait_for(lambda: bench.control.clock.now()[1] == "gps")
    bench.camera.clock_error_s = 60 - time.time()
    bench.rig.gps.has_fix = False
    wait_for(lambda: bench.control.gps.fix is None)
    started, real = datetime.now(UTC), time.time
    with monkeypatch.context() as patch:
        patch.setattr(
            "leafscan.hardware.clock.time",
            SimpleNamespace(time=lambda: real() - 86400, monotonic=time.monotonic),
        )
        bench.told("jumped by -86400")
        bench.scan()
    scan = bench.log.last_scans()[0].scan
    assert "no_gps" in scan.flags and "clock_unset" not in scan.flags and scan.latitude is None
    assert abs((datetime.fromisoformat(scan.time) - started).total_seconds()) < 600
    bench.trouble("GPS")
    bench.rig.gps.has_fix = True
    bench.trouble("GPS", False)


def test_a_full_disk_costs_old_frames_and_then_refuses_triggers(bench, tmp_path, monkeypatch):
    bench.scan()
    assert len(list(tmp_path.glob("frames/*/*.tif"))) == 5
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=0))
        bench.trouble("disk")
        bench.scan()
        assert (bench.signals[-1], list(tmp_path.glob("frames/*"))) == (Signal.FAILED, [])
    bench.trouble("disk", False)
    assert_all_scanned(bench, 1)


def test_a_disk_that_fills_in_the_middle_of_a_scan_loses_nothing(bench, tmp_path, monkeypatch):
    def refuse(error):
        def write(*_, **__):
            raise error

        return write

    with monkeypatch.context() as log_patch:
        log_patch.setattr(bench.log, "add_scan", refuse(StorageError("The disk is full")))
        with monkeypatch.context() as patch:
            patch.setattr(frames, "_write_synced", refuse(OSError(errno.ENOSPC, "No space")))
            assert bench.scan().state == "waiting"
            bench.told("No space")
        bench.trouble("log")
        assert len(list(tmp_path.glob("spool/*/*.tif"))) == 5
    assert_all_scanned(bench, 1)
    bench.trouble("log", False)


def test_the_budget_drops_the_oldest_frames_but_not_their_panel(tmp_path):
    kept = frames.Frames(tmp_path, 250 / frames.GB, 0)
    kept.spool(9, {"waiting.tif": bytes(1000)})
    for trigger, panel in enumerate([True, False, False, True, False], 1):
        kept.spool(trigger, {"a.tif": bytes(100)})
        kept.keep(trigger, panel)
        if trigger == 3:
            assert sorted(p.name for p in tmp_path.glob("frames/*")) == [
                "00000001-panel",
                "00000003",
            ]
    assert sorted(p.name for p in tmp_path.glob("frames/*")) == ["00000004-panel", "00000005"]
    assert kept.spooled() == [9]


def test_a_corrupt_model_is_told_and_taken_up_once_it_is_mended(tmp_path):
    model, good = tmp_path / "mine.onnx", shipped_model("spad.onnx").read_bytes()
    model.write_bytes(good[:500])

    def used():
        bench.scan()
        return bench.log.last_scans()[0].scan.regions[0].predictions[0].model.partition("-")[0]

    with running(tmp_path, models=(str(model),), storage=Storage(0)) as bench:
        bench.told("mine.onnx is not a usable")
        assert used() == "spad"
        model.write_bytes(good)
        bench.trouble("model", False)
        model.write_bytes(b"")
        assert used() == "mine"


def test_a_second_daemon_is_refused(bench, cli, tmp_path):
    status, _, err = cli("run", "--simulate", "--data", tmp_path)
    assert status == 1 and "already running" in err


def test_the_panel_reaches_back_outlasts_a_restart_and_serves_a_redo(tmp_path, cli):
    with Rig(Trays(1, 3)) as rig:
        rig.camera.expose()  # the one with the panel in it
        with running(tmp_path, rig) as bench:
            bench.scan()
            assert bench.signals[-1] == Signal.FAILED
            bench.scan(panel=True)
            bench.told("redone")
        with running(tmp_path, rig) as bench:
            bench.scan()
            assert bench.signals[-1] == Signal.GOOD
            found = [logged.scan.calibration for logged in bench.log.scans()]
            assert found == ["panel", "panel_in_frame", "panel"]
            for value in (30, 40, 50):
                bench.clamp(value)
            assert cli("scan", tmp_path / "frames", "--data", tmp_path, "--jobs", 1)[0] == 0
            assert [logged.scan.calibration for logged in bench.log.scans()] == found
            assert bench.measured()[-3:] == [30, 40, 50]


@pytest.mark.parametrize("clock_set", [True, False])
def test_with_serial_alone_the_card_completes_each_trigger(tmp_path, clock_set):
    with Rig(Trays(1, 1), serial=True) as rig:
        camera = rig.camera
        camera.clock_error_s = 0 if clock_set else 60 - time.time()
        camera.source.scene(False)
        settings = replace(rig.settings()["camera"], address="", timeout_s=2)
        with running(tmp_path / "data", rig, camera=settings) as bench:
            for number in range(1, 4):
                camera.missed_triggers = int(number == 2)
                camera.source.scene(False)
                bench.control.set_plot(f"P{number}")
                bench.scan()
                bench.clamp(30 + number)
            camera.write_card(tmp_path / "card")
            assert "card: 2." in complete_from_card(bench.log, tmp_path / "card")[0]
            assert [logged.place.plot for logged in bench.log.scans()] == ["P1", "P3"]
            assert bench.measured() == [31, 33]
            assert bench.log.last_scans()[0].scan.calibration == "panel"
            assert complete_from_card(bench.log, tmp_path / "card") == []


@pytest.mark.parametrize("beside", [True, False])
def test_the_pi_camera_alone_or_beside(tmp_path, beside):
    backend, alone = SimulatedPiCamera(plugged=False), {} if beside else {"camera": None}
    with running(tmp_path, backend=backend, picamera=PiCameraSettings(), **alone) as bench:
        bench.trouble("Pi camera")
        backend.plugged, backend.drift = True, 1.5
        bench.trouble("Pi camera", False)
        bench.scan()
        scans = {logged.scan.sensor: logged.scan for logged in bench.log.scans()}
        assert set(scans) == ({"photo", "rededge"} if beside else {"photo"})
        assert scans["photo"].regions and scans["photo"].time
        assert "exposure_drifted" in scans["photo"].flags
        bench.control.undo()
        assert bench.log.count_scans() == 0


def test_a_colour_card_calibrates_later_photos_though_no_frames_are_kept(tmp_path):
    backend = SimulatedPiCamera()
    settings = {"camera": None, "picamera": PiCameraSettings(), "storage": Storage(0)}
    with running(tmp_path, backend=backend, **settings) as bench:
        for card, panel in [(False, True), (True, False), (False, False)]:
            picture = leaves_on_sheet(1, card=card).rgb
            backend.scene = lambda _, picture=picture: picture
            bench.scan(panel)
        assert len(bench.told("Not calibrated")) == 1
        assert [s.scan.calibration for s in bench.log.scans()] == ["none", "card_in_frame", "card"]
