from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
import pytest

from leafscan import api
from leafscan.errors import CalibrationError
from leafscan.simulators import props
from leafscan.simulators.capture_file import restamp
from leafscan.simulators.props import Pose
from leafscan.simulators.scene import Rendered, Rig, render, tray
from rededge_support import bands, csv_rows, flags, laid, leaf, scan_rendered

LEAF = leaf(0, -0.06)
PANEL = props.panel(Pose(0, 0.05, 0.417))
CARD = props.card(Pose(0.05, 0.05, 0.417), (0.18,) * 5, 70, 50)
NOON = datetime(2026, 6, 15, 12)


def lit(share, *things, **changes):
    spec = laid(*things, **{"light_sensor": None, **changes})
    return replace(spec, irradiance=tuple(share * value for value in spec.irradiance))


@pytest.fixture(scope="module")
def shots():
    return {
        "leaf": render(lit(1, LEAF)),
        "panel": render(lit(1, PANEL)),
        "bright panel": render(lit(2, PANEL)),
    }


def put(shot, folder, number, time=None):
    stamp = f"{folder.name[:10]}{number}".rjust(20, "0")
    return Rendered(tuple(restamp(f, stamp, time) for f in shot.files), ()).write(folder, number)


def leaf_levels(path):
    return [round(row["r842"] / LEAF.reflectance[3], 1) for row in api.scan(path) if row["region"]]


def test_a_panel_in_the_frame_comes_first(tmp_path, shots):
    named = put(shots["bright panel"], tmp_path / "panel", 0)[0]
    (row,) = scan_rendered(tmp_path / "leaves", lit(1, LEAF, PANEL, light_sensor=0.5), panel=named)
    assert row["calibration"] == "panel_in_frame"
    assert bands(row) == pytest.approx(LEAF.reflectance, abs=0.005)


def test_the_panel_is_the_last_before_or_else_the_first_after(tmp_path, shots):
    order = ["leaf", "panel", "leaf", "bright panel", "leaf", "panel"]
    for number, name in enumerate(order):
        put(shots[name], tmp_path / f"000{number // 4}SET" / "000", number % 4)
    assert leaf_levels(tmp_path) == [1, 1, 0.5]
    assert leaf_levels(tmp_path / "0000SET" / "000" / "IMG_0002_4.tif") == [1]


def test_another_days_panel_gives_way(tmp_path, shots):
    put(shots["bright panel"], tmp_path / "same", 0, NOON - timedelta(days=1))
    put(shots["leaf"], tmp_path / "same", 1, NOON)
    assert "panel_old" in flags(api.scan(tmp_path / "same")[1])
    put(shots["panel"], tmp_path / "same", 2, NOON + timedelta(minutes=5))
    assert leaf_levels(tmp_path / "same") == [1]


def test_another_cameras_panel_is_not_used(tmp_path, shots):
    put(shots["panel"], tmp_path, 0)
    render(lit(1, LEAF, rig=Rig(serial="RX00-2"))).write(tmp_path, 1)
    assert api.scan(tmp_path)[1]["calibration"] == "none"


def test_changed_light_is_flagged(tmp_path):
    for number, spec in enumerate([(1, PANEL), (1.05, LEAF), (0.6, LEAF)]):
        render(lit(*spec, light_sensor=1.2)).write(tmp_path, number)
    assert ["light_changed" in flags(row) for row in api.scan(tmp_path)] == [False, False, True]


def shaded(share, columns):
    pattern = PANEL.pattern.copy()
    pattern[:, columns] *= share
    return replace(PANEL, pattern=pattern)


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        (laid(PANEL, white_counts=(62000, 62000, 140000, 62000, 62000)), "saturated at 668 nm"),
        (laid(PANEL, white_counts=(62000, 62000, 62000, 1500, 62000)), "too dim at 842 nm"),
        (laid(shaded(0.6, np.s_[560:])), "partly shaded"),
        (laid(shaded(0.5, np.s_[380:])), "is shaded"),
        (laid(props.panel(PANEL.pose, "RP06-0000001-SM")), "--panel-reflectance 475=R"),
        (laid(LEAF), "No panel was found"),
    ],
)
def test_a_bad_panel_is_refused(tmp_path, spec, cause):
    with pytest.raises(CalibrationError, match=cause):
        api.panel(render(spec).write(tmp_path, 0)[0])


@pytest.mark.parametrize("turn", [90, 180, 250])
def test_a_turned_panel_on_white_is_read(tmp_path, turn):
    spec = laid(props.panel(Pose(0, 0, 0.697, turn)), distance_m=0.7, ground=props.WHITE)
    rows = api.panel(render(spec).write(tmp_path, 0)[0])
    assert [row["irradiance"] for row in rows] == pytest.approx(
        [1.1, 1.05, 0.95, 0.8, 0.6], rel=0.01
    )


def test_a_grey_card_is_found_in_the_frame_or_the_folder(tmp_path, shots):
    render(lit(1, LEAF, CARD)).write(tmp_path, 0)
    put(shots["leaf"], tmp_path, 1)
    rows = api.scan(tmp_path, panel_reflectance=0.18)
    assert [row["calibration"] for row in rows] == ["panel_in_frame", "panel"]
    for row in rows:
        assert bands(row) == pytest.approx(LEAF.reflectance, abs=0.005)


def test_two_cards_need_a_region(tmp_path, cli):
    label = props.card(Pose(-0.06, 0.05, 0.417), props.WHITE, 50, 40)
    render(lit(1, LEAF, CARD, label)).write(tmp_path, 0)
    status, _, err = cli("scan", tmp_path, "--panel-reflectance", "0.18")
    assert status == 1 and "--panel-region" in err
    (row,) = api.scan(tmp_path, panel_reflectance=0.18, panel_region=(770, 610, 80, 80))
    assert bands(row) == pytest.approx(LEAF.reflectance, abs=0.005)


def test_a_flat_field_evens_out_a_light_box(tmp_path):
    spec = replace(tray(4, 5, panel=True), light_slope=0.25)
    sheet = replace(spec, props=(), ground=(0.6,) * 5, roughness=0)
    flat = render(sheet).write(tmp_path, 9)[0]
    rows = scan_rendered(tmp_path, spec, flat=flat)
    assert [row["r842"] for row in rows] == pytest.approx(
        [one.reflectance[3] for one in spec.props[1:]], abs=0.01
    )
    with pytest.raises(CalibrationError, match="flat field"):
        api.scan(flat, flat=tmp_path / "IMG_0000_1.tif")


def test_values_by_band_go_by_wavelength(tmp_path, cli, shots):
    path = put(shots["panel"], tmp_path, 0)[2]
    values = "840=0.61,717=0.67,475=0.5,560=0.5,668=0.5"
    _, out, _ = cli("panel", path, "--panel-reflectance", values, "--format", "csv")
    assert [(row["wavelength_nm"], row["reflectance"]) for row in csv_rows(out)][3:] == [
        ("717", "0.67"),
        ("842", "0.61"),
    ]
    assert "no value for 475 nm" in cli("panel", path, "--panel-reflectance", "717=0.67")[2]
    for wrong in ("0.5,0.5,0.5,0.6,0.6", "18"):
        assert cli("panel", path, "--panel-reflectance", wrong)[0] == 2


def test_with_a_panel_nothing_else_passes_for_a_card(tmp_path, shots):
    put(shots["panel"], tmp_path, 0)
    render(lit(1, LEAF, CARD)).write(tmp_path, 1)
    put(shots["leaf"], tmp_path, 2)
    for row in api.scan(tmp_path, panel_reflectance=0.495)[1:]:
        assert row["calibration"] == "panel"
        assert bands(row) == pytest.approx(LEAF.reflectance, abs=0.01)
