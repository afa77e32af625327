import sys
import threading

import msgspec
import pytest

from leafscan.errors import DeviceError
from leafscan.hardware.picamera import PiCamera, PiCameraSettings
from leafscan.simulators.photo import leaf_colour, leaves_on_sheet
from leafscan.simulators.picamera import SimulatedPiCamera
from photo_support import colours, measure

SCENE = leaves_on_sheet(0, (15, 45)).rgb


@pytest.fixture
def rig():
    rig = SimulatedPiCamera(scene=lambda _: SCENE)
    yield rig
    rig.wake.set()


def settle():
    for thread in threading.enumerate():
        if thread.name == "picamera":
            thread.join()


def test_locked_frames_go_through_the_pipeline_in_true_colour(tmp_path, rig):
    ids = set()
    with PiCamera(PiCameraSettings(), rig) as camera:
        for _ in range(2):
            frame = camera.capture()
            (tmp_path / "frame.jpg").write_bytes(frame.jpeg)
            found = measure(tmp_path / "frame.jpg")
            ids.add(found.scan.id)
            assert frame.flags == ()
            assert colours(found)[1] == pytest.approx(leaf_colour(45), abs=5)
    assert len(ids) == 2
    assert rig.controls["AwbEnable"] is False
    assert not rig.in_use


@pytest.mark.parametrize("fault", [{"drift": 1.2}, {"lag_frames": 99}])
def test_a_lock_that_does_not_hold_is_flagged(rig, fault):
    vars(rig).update(fault)
    with PiCamera(PiCameraSettings(), rig) as camera:
        assert camera.capture().flags == ("exposure_drifted",)


def test_a_focus_motor_is_locked_too(rig):
    rig.autofocus = True
    with PiCamera(PiCameraSettings(focus_m=0.25), rig) as camera:
        camera.open()
    assert (rig.controls["AfMode"], rig.controls["LensPosition"]) == (0, 4)


@pytest.mark.parametrize("call", ["open", "start", "capture"])
def test_a_call_that_hangs_times_out_and_the_camera_comes_back(rig, call):
    rig.hangs_in = call
    with PiCamera(PiCameraSettings(timeout_s=0.1), rig) as camera:
        with pytest.raises(DeviceError, match="no answer"):
            camera.capture()
        rig.wake.set()
        settle()
        camera.settings = PiCameraSettings()
        assert camera.capture().flags == ()


def test_closing_does_not_hang(rig):
    with PiCamera(PiCameraSettings(), rig) as camera:
        camera.open()
        camera.settings, rig.hangs_in = PiCameraSettings(timeout_s=0.1), "close"
    assert rig.in_use


def test_a_camera_plugged_in_late_is_found(rig):
    rig.plugged = False
    with PiCamera(PiCameraSettings(), rig) as camera:
        with pytest.raises(DeviceError, match="ribbon cable"):
            camera.capture()
        rig.plugged = True
        assert camera.capture().jpeg[:2] == b"\xff\xd8"


def test_a_broken_picamera2_says_how_to_install_it(tmp_path, monkeypatch):
    (tmp_path / "picamera2.py").write_text("raise ValueError('numpy.dtype size changed')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "picamera2", raising=False)
    with pytest.raises(DeviceError, match=r"dtype size changed.*numpy below 2"):
        PiCamera(PiCameraSettings()).open()


def test_automatic_exposure_cannot_be_configured():
    with pytest.raises(msgspec.ValidationError):
        msgspec.convert({"exposure_s": 0}, PiCameraSettings)
