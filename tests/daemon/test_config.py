import contextlib
import re
from importlib.resources import files

import pytest
from hypothesis import given
from hypothesis import strategies as st

from leafscan.errors import UsageError
from leafscan.service.config import Config, load_config

EXAMPLE = (files("leafscan_systemd") / "leafscan.toml").read_text()
FILLED_IN = re.sub(r"(?m)^#(?=\S)", "", EXAMPLE)


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    path = tmp_path_factory.mktemp("config") / "leafscan.toml"

    def load(text):
        path.write_bytes(text.encode())
        return load_config(path)

    return load


def test_the_example_names_no_device_until_it_is_filled_in(load):
    assert load(EXAMPLE) == Config()
    config = load("\ufeff" + FILLED_IN.replace("\n", "\r\n"))
    assert config.camera.exposures_ms() == [1.0, 0.8, 1.0, 2.0, 1.2]
    assert config.meter.terminator == "\r\n"


def test_regions_follow_the_trigger(load):
    assert load("").regions == "leaves"
    assert load("[triggers]\ndistance_m = 1").regions == "canopy"
    assert load("[triggers]\ninterval_s = 1\n[scan]\nregions = 'leaves'").regions == "leaves"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[camera]\nadress = 'x'", "nearest known key is `camera.address`"),
        ("[Meter]", "nearest known key is `meter`"),
        ("[page]\ninterval_s = 2", "`triggers.interval_s`"),
        ("[meter]\nport = 'x'\nbaudrate = 1", "`meter.baud`"),
        ("version = 2\nnew = 1", "newer"),
        ("[camera]\nport = 'x'\ngain = 3", "camera.gain"),
        ("[camera]\nport = 'x'\nexposure_ms = {475 = 1}", "each of"),
        ("[camera]\naddress = 'https://x'", "address"),
        ("[meter]\nport = 'x'\npattern = '('", "regular expression"),
        ("[triggers]\ninterval_s = nan", "interval_s"),
        ("[triggers]\ninterval_s = 1,5", "line 2"),
        ("#" * 100_001, "100 kB"),
    ],
    ids=lambda text: text[:24],
)
def test_mistakes_are_named(load, text, words):
    with pytest.raises(UsageError, match=re.escape(words)):
        load(text)


@given(st.integers(0, 99), st.sampled_from(["-1", "''", "[]", "{}", "true", "1e99", "'\\u0000['"]))
def test_any_value_loads_or_is_refused(load, which, value):
    places = list(re.finditer(r"(?m)^\w+ = (.*)$", FILLED_IN))
    start, end = places[which % len(places)].span(1)
    with contextlib.suppress(UsageError):
        assert isinstance(load(FILLED_IN[:start] + value + FILLED_IN[end:]), Config)
