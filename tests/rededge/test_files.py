import contextlib
import shutil
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from leafscan import api
from leafscan.errors import InputError
from leafscan.pipeline import batch
from leafscan.runtime import shipped_model
from leafscan.sensors.rededge.capture import read_capture
from leafscan.sensors.rededge.codes import parse_panel
from leafscan.sensors.rededge.radiometry import falloff
from leafscan.sensors.rededge.tags import Vignette, read_band
from leafscan.simulators import props
from leafscan.simulators.capture_file import band_bytes, restamp
from leafscan.simulators.scene import Rendered, render
from rededge_support import csv_rows, laid, leaf


@pytest.fixture(scope="module")
def shot():
    label = props.label(props.Pose(0.08, 0, 0.41), "plot 7")
    return render(laid(leaf(0, 0), label), time=datetime(2026, 6, 15, 10, 15, 0, 250000))


def write(shot, folder, number):
    stamp = f"{number:020d}"
    return Rendered(tuple(restamp(f, stamp) for f in shot.files), ()).write(folder, number)


def zero_the_middle(files):
    content = files[0].read_bytes()
    files[0].write_bytes(content[: 10**6] + bytes(10**5) + content[10**6 + 10**5 :])


DAMAGE = {
    "cut short": lambda files: files[2].write_bytes(files[2].read_bytes()[: 10**6]),
    "cut short or damaged": lambda files: files[1].write_bytes(b""),
    "partly copied": zero_the_middle,
    "missing band 4": lambda files: files[3].unlink(),
    "mixes bands": lambda files: shutil.copy(files[4].with_name("IMG_0000_5.tif"), files[4]),
    "one band twice": lambda files: shutil.copy(files[0], files[4]),
}


@pytest.mark.parametrize("cause", DAMAGE)
def test_a_damaged_capture_costs_only_itself(shot, tmp_path, cli, cause):
    files = [write(shot, tmp_path, number) for number in range(3)]
    (tmp_path / "._IMG_0000_1.tif").write_bytes(b"\0\5\26\7")
    DAMAGE[cause](files[1])
    status, out, err = cli("scan", tmp_path, "--format", "csv")
    assert status == 1 and cause in err and "IMG_0001" in err
    assert [row["scan"][-1] for row in csv_rows(out)] == ["0", "2"]


def test_scanning_twice_adds_nothing_to_the_log(shot, tmp_path, cli):
    write(shot, tmp_path / "card", 0)
    assert "1 new" in cli("scan", tmp_path / "card")[2]
    assert "0 new" in cli("scan", tmp_path / "card" / "IMG_0000_3.tif")[2]
    (row,) = csv_rows(cli("export", "--format", "csv")[1])
    assert row["time"] == "2026-06-15T10:15:00.250+00:00" and float(row["spad_pred"]) > 30


def test_captures_of_one_name_keep_their_own_outputs(shot, tmp_path, cli):
    for folder in ("0000SET", "0001SET"):
        write(shot, tmp_path / folder / "000", 0)
    for _ in range(2):
        assert cli("scan", tmp_path, "--masks", tmp_path / "masks")[0] == 0
    assert sorted(path.name for path in (tmp_path / "masks").iterdir()) == [
        "0000SET_000_IMG_0000.png",
        "0001SET_000_IMG_0000.png",
    ]


def test_several_processes_give_the_same_rows(shot, tmp_path, monkeypatch):
    for number in range(4):
        write(shot, tmp_path, number)
    monkeypatch.setattr(batch, "WORTH_SHARING_S", 0)
    assert api.scan(tmp_path, jobs=2) == api.scan(tmp_path)


def test_nothing_to_scan_is_said(tmp_path, cli):
    (tmp_path / "IMG_0000_1.dng").touch()
    assert "16-bit TIFF" in cli("scan", tmp_path)[2]
    status, _, err = cli("scan", tmp_path / "nowhere")
    assert status == 1 and "does not exist" in err


def test_a_panchromatic_band_is_set_aside(shot, tmp_path):
    files = write(shot, tmp_path, 0)
    pan = replace(read_band(files[0]), rig_index=5, wavelength_nm=634.5)
    files.append(tmp_path / "IMG_0000_6.tif")
    files[5].write_bytes(band_bytes(pan, np.full((1200, 1500), 9000, np.uint16)))
    assert read_capture(files).wavelengths == (475, 560, 668, 717, 842)


def test_old_and_new_firmware_quirks(shot, tmp_path):
    path = write(shot, tmp_path, 0)[0]
    plane = Vignette((1, -0.2, 0.1), exponents=(0, 0, 1, 0, 0, 2))
    band = replace(read_band(path), exposure_s=1 / 6329, vignette=plane)
    content = band_bytes(band, band.pixels())
    path.write_bytes(content.replace(b"250000000\0", b"-25000000\0"))
    band = read_band(path)
    assert band.exposure_s == 0.000274
    assert band.time == datetime(2026, 6, 15, 10, 14, 59, 750000, UTC)
    assert falloff(band.vignette, (1280, 960), 1)[480, 640] == pytest.approx(1 - 0.1 + 0.025)


def test_a_header_past_the_size_limit_is_refused_unread(shot, tmp_path):
    width = b"\x00\x01\x04\x00\x01\x00\x00\x00"
    huge = shot.files[0].replace(width + (1280).to_bytes(4, "little"), width + b"\0\0\0\1")
    (tmp_path / "a.tif").write_bytes(huge)
    with pytest.raises(InputError, match="at most 16,000,000 pixels"):
        read_band(tmp_path / "a.tif")


@pytest.fixture(scope="module")
def small_file(shot, tmp_path_factory):
    path = write(shot, tmp_path_factory.mktemp("tags"), 0)[0]
    return path, band_bytes(read_band(path), np.full((64, 64), 9000, np.uint16))


@given(
    changes=st.lists(st.tuples(st.integers(1, 2200), st.binary(min_size=1, max_size=3)), max_size=3)
)
def test_damaged_tags_give_a_band_or_a_clear_error(small_file, changes):
    path, content = small_file[0], bytearray(small_file[1])
    for back, patch in changes:
        content[len(content) - back : len(content) - back + len(patch)] = patch
    path.write_bytes(content)
    with contextlib.suppress(InputError):
        band = read_band(path)
        assert band.exposure_s > 0 and band.gain > 0 and band.lens.focal_px > 0
        assert band.pixels().shape == band.lens.size[::-1]


def test_the_panels_line_is_read_from_its_code():
    label = parse_panel("RP06-2051037-OB_04004891000484")
    assert (label.serial, label.version) == ("RP06-2051037-OB", 6)
    assert label.line == ((400, 0.489), (1000, 0.484))
    assert parse_panel("RP02-1603036-SC").line == ()
    assert parse_panel("plot 7") is None


@given(st.text() | st.from_regex(r"RP\d\d-\d{7}-[A-Z]{2}_\d{0,16}", fullmatch=True))
def test_any_code_is_a_usable_panel_or_none(text):
    label = parse_panel(text)
    if label and label.line:
        (low_nm, low), (high_nm, high) = label.line
        assert low_nm < high_nm and 0 < low < 1 and 0 < high < 1
    else:
        assert label is None or text.startswith(label.serial)


def test_two_models_for_one_column_are_refused(shot, tmp_path, cli):
    write(shot, tmp_path, 0)
    model = shipped_model("spad.onnx")
    status, _, err = cli("scan", tmp_path, "--model", model, "--model", model)
    assert status == 2 and "Two models give spad" in err
