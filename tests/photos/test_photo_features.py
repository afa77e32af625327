import math

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from leafscan.measure.bands import wavelength_of
from leafscan.measure.photo_features import NAMES, colour_features, texture_features
from leafscan.measure.shape import shape_features
from leafscan.simulators.photo import leaves_on_sheet
from photo_support import measure, relit, save


def test_the_papers_formulas_on_one_colour():
    values = colour_features(np.array([(60, 120, 30)]), np.array([200, 200, 200]))
    expected = {
        "hue": 100,
        "saturation": 0.75,
        "value": 120 / 255,
        "hsi_hue": math.degrees(math.acos(-15 / math.sqrt(60**2 + 30 * 90))),
        "hsi_saturation": 1 - 90 / 210,
        "red_share": 60 / 210,
        "yellow": 90,
        "r_minus_gb": -90,
        "g_over_r": 2,
        "kawashima": 1 / 3,
        "rg_contrast": -1 / 3,
        "rg_share": -60 / 210,
        "r_minus_gb_over_rb": -1,
        "h_over_s": 100 / 360 / 0.75,
        "dgci": (40 / 60 + 0.25 + 135 / 255) / 3,
        "exg": 150 / 210,
        "relative_green_p50": 124 / 204,
    }
    assert {name: values[name] for name in expected} == pytest.approx(expected, rel=1e-4)
    assert values["ab_over_l"] * values["lab_l"] == pytest.approx(values["lab_a"] + values["lab_b"])


def test_hues_on_both_sides_of_red_average_to_red():
    values = colour_features(np.array([(200, 20, 50), (200, 50, 20)]), None)
    assert values["hue"] == pytest.approx(0, abs=0.01)


@given(arrays(np.uint8, st.tuples(st.integers(1, 5), st.just(3))))
def test_no_colour_gives_an_infinite_feature(pixels):
    assert np.isfinite(list(colour_features(pixels, np.zeros(3)).values())).all()


def test_the_enclosing_rectangle_turns_with_the_leaf():
    mask = cv2.ellipse(np.zeros((300, 300), np.uint8), ((150, 150), (240, 100), 30), 1, -1)
    values = shape_features(mask, pixel_size=2)
    assert values["rectangularity"] == pytest.approx(math.pi / 4, rel=0.02)
    assert values["rectangle_area_px"] == pytest.approx(480 * 200, rel=0.04)
    assert values["rectangle_perimeter_px"] == pytest.approx(2 * 680, rel=0.02)


def test_texture_follows_the_veins_and_not_the_exposure():
    rgb = np.full((100, 100, 3), (90, 160, 60), np.uint8)
    mask = np.ones((100, 100), np.uint8)
    assert max(texture_features(rgb, mask).values()) < 1e-4
    rgb[::10] = (170, 200, 110)
    veined = texture_features(rgb, mask)
    assert min(veined.values()) > 0.005
    assert texture_features(relit(rgb, 0.6), mask) == pytest.approx(veined, rel=0.05)


def test_a_row_holds_every_name_and_none_reads_as_a_wavelength(tmp_path):
    leaf = measure(save(tmp_path / "a.png", leaves_on_sheet(0).rgb)).scan.regions[0]
    assert sorted(leaf.values) == sorted(NAMES)
    assert not any(map(wavelength_of, NAMES))


@pytest.mark.parametrize(("gain", "flag"), [(6, "saturated"), (0.012, "too_dim")])
def test_a_bad_exposure_is_flagged(tmp_path, gain, flag):
    rgb = relit(leaves_on_sheet(0, (20,), backdrop=(90, 90, 90)).rgb, gain)
    (leaf,) = measure(
        save(tmp_path / "a.png", rgb), segmentation="wheat", regions="canopy"
    ).scan.regions
    assert flag in leaf.flags
