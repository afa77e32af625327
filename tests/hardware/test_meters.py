import contextlib
import queue
import zlib
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from daemon_support import wait_for
from leafscan.hardware.meters import DECIMAL, Meter, MeterSettings, line_value, multispeq_value
from leafscan.simulators.meters import SimulatedLineMeter, SimulatedMultispeQ

EXAMPLE = b'{"device_name":"MultispeQ","sample":[{"set":[{"label":"spad","spad":[41.7]}]}]}613BB14B'


def framed(text):
    return b"%s%X" % (text, zlib.crc32(text))


@contextlib.contextmanager
def connected(simulator, folder, **settings):
    heard = queue.SimpleQueue()
    with (
        closing(simulator(folder / "meter")) as device,
        closing(Meter(MeterSettings(port=str(device.path), **settings), heard.put)) as meter,
    ):
        wait_for(lambda: not meter.problem)
        yield device, meter, lambda: heard.get(timeout=30)


@pytest.mark.parametrize(
    "reply",
    [
        EXAMPLE,
        framed(b'{"sample":[[{"spad":[41.7,[1,2]],"a":-NAN,"b":nil,"c":NAN}]]}'),
        b'{"sample":[[{"spad":[41.7]}]]}',
    ],
)
def test_multispeq_replies(reply):
    assert multispeq_value(reply) == 41.7


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (EXAMPLE.replace(b"41.7", b"47.7"), "garbled"),
        (EXAMPLE[:-8], "checksum"),
        (b'{"error":"bad command"}', "bad command"),
        (framed(b'{"sample":[{"spad":[NAN]}]}'), "no SPAD value"),
        (framed(b'{"sample":[]}'), "no SPAD value"),
    ],
)
def test_bad_multispeq_replies(reply, cause):
    with pytest.raises(ValueError, match=cause):
        multispeq_value(reply)


@pytest.mark.parametrize(
    "line", [b"41.7", b"N=12 SPAD 41.7", b"12,41.7", b"\x0215.06.2026\t41.7\x03"]
)
def test_lines(line):
    assert line_value(line, DECIMAL) == 41.7


@pytest.mark.parametrize("line", [b"41", b"40.1 41.7", b"4\xf11.7", b"4x1.7", b"41.7\0"])
def test_unclear_lines_give_no_value(line):
    with pytest.raises(ValueError, match=r"garbled|finds"):
        line_value(line, DECIMAL)


@given(st.binary(max_size=60), st.integers(0, len(EXAMPLE)))
def test_damage_never_changes_a_multispeq_value_or_crashes(damage, at):
    with contextlib.suppress(ValueError):
        assert multispeq_value(EXAMPLE[:at] + damage + EXAMPLE[at + 1 :]) == 41.7
    with contextlib.suppress(ValueError):
        assert abs(line_value(damage, DECIMAL)) < 1000


def test_a_line_meter_keeps_raw_bytes_and_outlasts_noise_and_a_pulled_cable(tmp_path):
    with connected(SimulatedLineMeter, tmp_path, request="?") as (device, meter, hear):
        device.clamp(38.2)
        assert (hear().raw, meter.can_be_asked) == (b"N=1 SPAD 38.2", True)
        device.send(b"\xfe\x8041.7\r\n")
        assert "garbled" in hear().why_not
        device.clamp(0)
        assert "outside" in hear().why_not
        device.send(b"41.")
        assert "no end" in hear().why_not
        device.unplug()
        wait_for(lambda: meter.problem)
        device.plug()
        wait_for(lambda: not meter.problem)
        meter.ask()
        assert hear().value == 41.7


@pytest.mark.parametrize("terminator", [";", ""])
def test_a_users_own_terminator_and_pattern(tmp_path, terminator):
    settings = {"terminator": terminator, "pattern": r"V(\d+,\d)"}
    with connected(SimulatedLineMeter, tmp_path, **settings) as (device, _, hear):
        device.send(b"7 V38,5" + terminator.encode())
        assert hear().value == 38.5


def test_the_host_triggers_a_multispeq(tmp_path):
    with connected(SimulatedMultispeQ, tmp_path, kind="multispeq") as (device, meter, hear):
        device.wrong_checksum = True
        meter.ask()
        assert hear().value is None
        device.wrong_checksum = False
        meter.ask()
        assert hear().value == 41.7
