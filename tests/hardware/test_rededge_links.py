import itertools
import threading
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from daemon_support import wait_for
from leafscan.errors import DeviceError
from leafscan.hardware.mavlink import Codec, trigger_frame
from leafscan.hardware.rededge import CameraSettings, RedEdge
from leafscan.hardware.rededge_http import Refused, Unreachable
from leafscan.simulators.rededge import Shot, SimulatedRedEdge
from leafscan.simulators.rededge_links import HttpLink, MavlinkLink

HEARTBEAT = bytes.fromhex("fe0900ff6400030000000001020403e7c1")
EXPOSURES = {"475": 1.0, "560": 2.0, "668": 4.0, "717": 5.0, "840": 8.0}


def files_of(name):
    return [f"{name} band {band}".encode() for band in range(5)]


@pytest.fixture
def simulated():
    names = (f"shot{number}" for number in itertools.count())

    def source(panel, time):
        name = next(names) + "-panel" * panel
        return Shot(name, 5, files_of(name).__getitem__)

    return SimulatedRedEdge(source)


@pytest.fixture
def http(simulated):
    with closing(HttpLink(simulated)) as link:
        yield link


@pytest.fixture
def cable(simulated, tmp_path):
    with closing(MavlinkLink(simulated, tmp_path / "camera")) as link:
        link.tick_s = 0.05
        yield link


def capture(camera, panel=False):
    return camera.fetch(camera.prepare() | camera.fire(panel), fresh=True)


def test_the_trigger_and_heartbeat_match_the_published_bytes():
    assert trigger_frame(Codec(1, 191), False).hex() == "fe0d0001bf9b00000000016401010000010000f9af"
    assert Codec(255, 100).encode("heartbeat", 0, 1, 2, 3, 4, 3) == HEARTBEAT
    (message,) = Codec(1, 191).decode(HEARTBEAT)
    assert (message.get_type(), message.get_srcComponent()) == ("HEARTBEAT", 100)


@given(st.binary(max_size=80), st.integers(1, 30))
def test_no_noise_hides_a_frame(noise, piece):
    stream, codec = noise + b"\xfe\x2d\0\0\0\xb4" + HEARTBEAT * 4, Codec(1, 191)
    found = [
        m for at in range(0, len(stream), piece) for m in codec.decode(stream[at : at + piece])
    ]
    assert len(found) == 4


def test_http_waits_for_a_slow_capture(simulated, http):
    simulated.capture_s, simulated.store_s = 0.1, 1000
    camera = RedEdge(CameraSettings(address=f"http://{http.address}/"))
    assert capture(camera) == files_of("shot0")
    assert capture(camera, panel=True) == files_of("shot1-panel")


def test_a_capture_that_has_left_the_cache_comes_from_the_card(http):
    camera = RedEdge(CameraSettings(address=http.address))
    first, *_ = [camera.fire(False) for _ in range(3)]
    assert camera.fetch(first, fresh=True) == files_of("shot0")


def test_http_faults_never_expose_twice(simulated, http):
    camera = RedEdge(CameraSettings(address=http.address))
    simulated.lost_replies = 1
    with pytest.raises(DeviceError, match="stopped answering") as caught:
        camera.fire(False)
    assert not isinstance(caught.value, Refused | Unreachable)
    simulated.cut_downloads = 1
    receipt = camera.fire(False)
    with pytest.raises(DeviceError, match="stopped answering"):
        camera.fetch(receipt, fresh=True)
    assert camera.fetch(receipt, fresh=True) == files_of("shot1")
    simulated.missed_triggers = 1
    with pytest.raises(Refused):
        camera.fire(False)
    simulated.hung = True
    with pytest.raises(DeviceError):
        RedEdge(CameraSettings(address=http.address, timeout_s=0.1)).check()
    simulated.hung = False
    http.unplug()
    with pytest.raises(Unreachable):
        camera.fire(False)
    assert len(simulated.exposures) == 2


@pytest.mark.parametrize("link", ["address", "port"])
def test_fixed_exposure_survives_a_restart_and_goes_by_wavelength(simulated, http, cable, link):
    where = {link: http.address if link == "address" else str(cable.path)}
    with closing(RedEdge(CameraSettings(**where, exposure_ms=EXPOSURES, gain=2))) as camera:
        for _ in range(2):
            camera.prepare()
            camera.fire(False)
            manual = simulated.exposures[-1].manual
            assert manual["enable_man_exposure"]
            assert [manual[f"exposure{band}"] for band in range(1, 6)] == [1, 2, 4, 8, 5]
            assert manual["gain3"] == 2
            simulated.reboot()


def test_serial_triggers_through_noise_and_http_fetches(simulated, http, cable):
    cable.noisy, simulated.store_s = True, 0.1
    with closing(RedEdge(CameraSettings(address=http.address, port=str(cable.path)))) as camera:
        assert capture(camera) == files_of("shot0")
        assert capture(camera, panel=True) == files_of("shot1-panel")
        simulated.reboot()
        assert capture(camera) == files_of("shot2")


def test_a_serial_trigger_is_not_repeated_and_the_cable_may_come_back(simulated, cable):
    with closing(RedEdge(CameraSettings(port=str(cable.path), timeout_s=2))) as camera:
        simulated.lost_replies = 1
        with pytest.raises(DeviceError, match="did not confirm"):
            camera.fire(False)
        cable.unplug()
        wait_for(lambda: camera.serial.problem)
        with pytest.raises(DeviceError, match="cable"):
            camera.prepare()
        cable.plug()
        wait_for(lambda: not camera.serial.problem)
        assert camera.fire(False)["clock_s"] == pytest.approx(
            simulated.exposures[1].clock_s, abs=1e-5
        )
    assert len(simulated.exposures) == 2


def test_a_late_confirmation_is_not_taken_for_the_next_triggers(simulated, cable):
    source, wake = simulated.source, threading.Event()
    simulated.source = lambda *scene: wake.wait() and source(*scene)
    with closing(RedEdge(CameraSettings(port=str(cable.path), timeout_s=2))) as camera:
        with pytest.raises(DeviceError, match="did not confirm"):
            camera.fire(False)
        threading.Timer(0.1, wake.set).start()
        clock_s = camera.fire(False)["clock_s"]
    assert clock_s == pytest.approx(simulated.exposures[1].clock_s, abs=1e-5)


def test_a_late_second_message_does_not_confirm_the_next_trigger(cable):
    codec = Codec(255, 100)
    status = [codec.encode("camera_status", n * 10**6, 1, 0, n, 1, 0, 0, 0, 0) for n in (1, 2)]
    late = codec.encode("camera_feedback", 10**6 + 7, 1, 0, 1, *[0] * 8, 3)
    replies = [status[0], late + status[1]]
    cable.receive = lambda received: cable.send(replies.pop(0))
    with closing(RedEdge(CameraSettings(port=str(cable.path), timeout_s=10))) as camera:
        assert [camera.fire(False)["clock_s"] for _ in range(2)] == [1, 2]
