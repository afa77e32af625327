from dataclasses import replace

import numpy as np
import pytest

from leafscan.simulators import props
from leafscan.simulators.props import Pose
from leafscan.simulators.scene import Rig, tray
from rededge_support import bands, flags, laid, leaf, scan_rendered

# Blue, green, red, near infrared, red edge.
YELLOW, RED = (0.09, 0.40, 0.43, 0.46, 0.45), (0.04, 0.05, 0.12, 0.48, 0.38)
NOT_LEAVES = {
    "terracotta": (0.07, 0.13, 0.30, 0.40, 0.35),
    "light skin": (0.25, 0.30, 0.50, 0.55, 0.54),
    "dark skin": (0.06, 0.08, 0.19, 0.38, 0.26),
    "straw": (0.15, 0.25, 0.36, 0.50, 0.41),
    "grey card": (0.18,) * 5,
    "algae on concrete": (0.026, 0.048, 0.047, 0.176, 0.10),
}


@pytest.mark.parametrize(("distance_m", "count"), [(0.23, 4), (0.33, 6), (0.45, 10), (0.62, 12)])
def test_every_leaf_has_its_area_reflectance_and_number(tmp_path, distance_m, count):
    spec = replace(tray(count, count, distance_m=distance_m), light_sensor=1.0)
    rows = scan_rendered(tmp_path, spec)
    assert [row["region"] for row in rows] == list(range(1, count + 1))
    for row, truth in zip(rows, spec.props, strict=True):
        assert row["area_cm2"] == pytest.approx(truth.area_cm2, rel=0.05)
        assert row["distance_m"] == pytest.approx(truth.pose.z, rel=0.02)
        assert bands(row) == pytest.approx(truth.reflectance, abs=0.01)
        assert row["spad_low"] < truth.spad < row["spad_high"]
        assert flags(row) == {"light_sensor_only", "clock_unset", "simulated"}


def test_leaves_high_over_soil_leave_no_ghosts(tmp_path):
    spec = tray(3, 6, distance_m=0.36)
    spec = replace(spec, ground=props.SOIL, roughness=0.2, distance_m=0.6, light_sensor=1.0)
    rows = scan_rendered(tmp_path, spec)
    assert [row["area_cm2"] for row in rows] == pytest.approx(
        [truth.area_cm2 for truth in spec.props], rel=0.05
    )


def test_yellow_and_red_leaves_are_found_but_not_pot_or_hand(tmp_path):
    others = [
        props.card(Pose(-0.125 + 0.05 * index, 0.06, 0.41), colour, 40, 50)
        for index, colour in enumerate(NOT_LEAVES.values())
    ]
    leaves = [
        leaf(-0.08, -0.05),
        leaf(0, -0.05, reflectance=YELLOW),
        leaf(0.08, -0.05, reflectance=RED),
    ]
    rows = scan_rendered(tmp_path, laid(*leaves, *others))
    assert np.array([bands(row) for row in rows]) == pytest.approx(
        np.array([one.reflectance for one in leaves]), abs=0.01
    )


def test_touching_and_overlapping_leaves_are_split(tmp_path):
    touching = [leaf(-0.09, -0.05), leaf(-0.059, -0.05)]
    overlapping = [leaf(0.04, -0.05, 0.395, spad=25), leaf(0.064, -0.045, spad=50, turn=70)]
    end_to_end = [leaf(-0.05, 0.05, turn=0), leaf(0.004, 0.05, turn=0)]
    leaves = [*touching, *overlapping, *end_to_end]
    rows = scan_rendered(tmp_path, laid(*leaves))
    assert [row["r717"] for row in rows] == pytest.approx(
        [one.reflectance[4] for one in leaves], abs=0.01
    )


def test_a_blotched_or_long_leaf_stays_whole(tmp_path):
    blotch = leaf(0, -0.05, 0.399, spad=15, length_mm=25, width_mm=14)
    blade = leaf(0, 0.05, turn=8, length_mm=220, width_mm=12)
    rows = scan_rendered(tmp_path, laid(leaf(0, -0.05, length_mm=80, width_mm=45), blotch, blade))
    assert len(rows) == 2
    assert rows[1]["area_cm2"] == pytest.approx(blade.area_cm2, rel=0.05)


def test_gloss_and_deep_shade_are_left_out(tmp_path):
    plain = leaf(0, 0, length_mm=100, width_mm=60)
    colour = np.array(plain.reflectance)
    shine = leaf(0, -0.02, 0.3995, length_mm=24, width_mm=18, reflectance=tuple(colour + 0.15))
    shade = leaf(0, 0.02, 0.3995, length_mm=30, width_mm=25, reflectance=tuple(colour * 0.35))
    (row,) = scan_rendered(tmp_path, laid(plain, shine, shade))
    assert bands(row) == pytest.approx(colour, abs=0.004)
    assert row["area_cm2"] == pytest.approx(plain.area_cm2, rel=0.03)


def test_canopy_is_one_row(tmp_path):
    spec = replace(tray(5), light_sensor=1.0)
    (row,) = scan_rendered(tmp_path, spec, regions="canopy")
    assert row["scale"] == "canopy"
    assert row["area_cm2"] == pytest.approx(sum(one.area_cm2 for one in spec.props), rel=0.1)
    assert "leaf_model_on_canopy" in flags(row)


def test_the_held_leaf_is_the_near_one(tmp_path):
    spec = laid(leaf(-0.1, 0, 0.58), leaf(0.01, 0, 0.35), leaf(0.12, 0, 0.58), distance_m=0.6)
    (row,) = scan_rendered(tmp_path, spec, regions="held")
    assert row["distance_m"] == pytest.approx(0.35, rel=0.02)


def test_an_empty_tray_gets_no_number(tmp_path):
    (row,) = scan_rendered(tmp_path, laid(roughness=0))
    assert row["spad_pred"] is row["r717"] is None
    assert "no_leaves" in flags(row)


@pytest.mark.parametrize(
    ("changes", "flag", "has_number"),
    [
        ({"ground": props.WHITE}, "bright_backing", True),
        (
            {"ground": props.WHITE, "white_counts": (3e5, 2e5, 3e5, 9e4, 1e5)},
            "bright_backing",
            True,
        ),
        ({"white_counts": (62000, 62000, 62000, 150000, 62000)}, "saturated", False),
        ({"white_counts": (62000, 62000, 62000, 2000, 62000)}, "too_dim", False),
        ({"light_sensor": 0.14}, "implausible_reflectance", None),
    ],
)
def test_a_bad_set_up_is_flagged(tmp_path, changes, flag, has_number):
    (row,) = scan_rendered(tmp_path, laid(leaf(0, 0), **changes))
    assert flag in flags(row)
    assert has_number in (None, row["spad_pred"] is not None)


def test_an_unmeasured_rig_is_estimated_and_gives_no_area(tmp_path):
    baselines = np.array([[-20, 0], [20, 0], [20, 22], [-20, 22], [0, 0]]) / 1000
    spec = replace(
        tray(2, 6), light_sensor=1.0, rig=Rig("RedEdge-P", "PR", (1456, 1088), 1590, baselines)
    )
    rows = scan_rendered(tmp_path, spec)
    for row, truth in zip(rows, spec.props, strict=True):
        assert bands(row) == pytest.approx(truth.reflectance, abs=0.01)
        assert row["area_cm2"] is None
        assert flags(row) & {"rig_estimated", "misaligned"} == {"rig_estimated"}


def test_a_leaf_too_near_is_never_measured_silently(tmp_path):
    near = leaf(0, 0, 0.13, length_mm=50, width_mm=30)
    for row in scan_rendered(tmp_path, laid(near, distance_m=0.14)):
        assert "misaligned" in flags(row) or bands(row) == pytest.approx(near.reflectance, abs=0.01)
        assert row["area_cm2"] is None or "misaligned" in flags(row)


def test_position_comes_from_the_capture(tmp_path):
    (row,) = scan_rendered(tmp_path, laid(leaf(0, 0), position=(-33.5, -70.25, 512.0)))
    assert (row["latitude"], row["longitude"], row["altitude_m"]) == (-33.5, -70.25, 512.0)
