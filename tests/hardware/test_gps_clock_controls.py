import time
from contextlib import closing
from datetime import UTC, datetime

import pytest
from gpiozero import Device
from gpiozero.pins.mock import MockFactory
from hypothesis import given
from hypothesis import strategies as st

from daemon_support import wait_for
from leafscan.hardware import clock, controls, gps
from leafscan.hardware.controls import Controls, Pins, Signal
from leafscan.hardware.gps import Fix, Gps, parse_fix
from leafscan.hardware.serial_link import PortSettings
from leafscan.simulators.gps import SimulatedGps, sentence

GGA = b"$GNGGA,101500.00,4830.0000,N,00915.0000,E,1,09,0.9,350.0,M,48.0,M,,*7F"
NOON = datetime(2030, 6, 15, 12, tzinfo=UTC)


def test_sentences():
    assert parse_fix(GGA) == Fix(48.5, 9.25, 350)
    assert parse_fix(GGA.replace(b"4830", b"4831")) is None
    south = sentence("GPRMC,120000,A,3330.00,S,07015.00,W,0.0,0.0,150630,,")
    assert parse_fix(south.strip()) == Fix(-33.5, -70.25, time=NOON)


@given(st.text("0123456789.-NSEWA", max_size=12), st.integers(1, 14))
def test_any_field_gives_a_place_on_earth_or_nothing(text, at):
    fields = GGA[1:-3].decode().split(",")
    fields[at] = text
    fix = parse_fix(sentence(",".join(fields)).strip())
    assert fix is None or (abs(fix.latitude) <= 90 and abs(fix.longitude) <= 180)


def test_a_lost_fix_is_not_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(gps, "FIX_LASTS_S", 0.3)
    times = []
    with (
        closing(SimulatedGps(tmp_path / "gps", 0.05)) as device,
        closing(Gps(PortSettings(port=str(device.path)), times.append)) as receiver,
    ):
        device.noisy, device.north_m = True, 10
        wait_for(lambda: (fix := receiver.fix) and 9.9 < fix.metres_to(Fix(48.5, 9.25)) < 10.1)
        assert wait_for(lambda: times)[0].tzinfo == UTC
        device.has_fix = False
        wait_for(lambda: "no fix" in (receiver.problem or ""))
        assert receiver.fix is None


def test_the_clock_keeps_its_best_source_through_a_jump(monkeypatch, tmp_path):
    monkeypatch.setattr(clock, "_SYNCHRONISED", tmp_path / "absent")
    kept = clock.Clock()
    kept.set(datetime(2007, 1, 1, tzinfo=UTC), "gps")
    assert kept.now()[1] == "unset"
    kept.set(NOON, "gps")
    kept.set(datetime(2031, 1, 1, tzinfo=UTC), "phone")
    kept.jump_s()
    real = time.time
    monkeypatch.setattr(time, "time", lambda: real() - 86400)
    assert kept.jump_s() == pytest.approx(-86400, abs=5)
    assert (kept.now()[0].date(), kept.now()[1]) == (NOON.date(), "gps")


def test_buttons_and_signals(monkeypatch):
    monkeypatch.setattr(Device, "pin_factory", MockFactory())
    monkeypatch.setattr(controls, "HOLD_S", 0.5)
    done = []
    actions = {name: lambda name=name: done.append(name) for name in ("scan", "undo", "next")}
    with closing(Controls(Pins(scan=17, next=22, buzzer=18), actions)) as panel:
        pin = Device.pin_factory.pin
        pin(17).drive_low()
        pin(17).drive_high()
        pin(22).drive_low()
        pin(17).drive_low()
        wait_for(lambda: "undo" in done)
        pin(17).drive_high()
        assert done == ["scan", "next", "undo"]
        panel.signal(Signal.DOUBTFUL)
        wait_for(lambda: sum(state.state for state in pin(18).states) == 3)
    assert len({signal.value for signal in Signal}) == 5
    assert "[pins]" in Controls(Pins(scan=4, led=4), actions).problem


@pytest.mark.parametrize("metres", [0.05, 0.2, 1.5])
def test_short_distances_even_across_the_date_line(metres):
    degrees = metres / 111_319.5
    assert Fix(48.5, 9).metres_to(Fix(48.5 + degrees, 9)) == pytest.approx(metres, rel=1e-3)
    assert Fix(0, 180).metres_to(Fix(0, degrees - 180)) == pytest.approx(metres, rel=1e-3)
