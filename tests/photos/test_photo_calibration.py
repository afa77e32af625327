import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image
from skimage.color import deltaE_ciede2000, rgb2lab

from leafscan.errors import CalibrationError
from leafscan.pipeline.jobs import Options
from leafscan.pipeline.photo import plan
from leafscan.sensors.photo import read_photo
from leafscan.sensors.photo_calibration import calibrate_by_card
from leafscan.sensors.photo_card import PATCHES, find_card
from leafscan.simulators.photo import leaves_on_sheet
from photo_support import colours, measure, relit, save

WITH_CARD = leaves_on_sheet(2, card=True).rgb
WITHOUT = leaves_on_sheet(2).rgb
LAMP = (0.95, 0.65, 0.35)


@pytest.fixture(scope="module")
def true(tmp_path_factory):
    return colours(measure(save(tmp_path_factory.mktemp("true") / "a.png", WITHOUT)))


def test_two_real_lights_agree_on_patches_left_out(real_data):
    corrected = []
    for light in "source", "target":
        photo = read_photo(real_data / f"photos/cards-and-pots/card_only_{light}.jpg")
        seen = find_card(photo.rgb).colours
        without = [np.where(np.arange(24)[:, None] == i, np.nan, seen) for i in range(24)]
        corrected.append([calibrate_by_card(without[i]).apply(seen[i]) for i in range(24)])
    assert deltaE_ciede2000(*rgb2lab(np.array(corrected) / 255)).mean() < 2


@pytest.mark.parametrize("name", ["card_partly_hidden.png", "card_detached_leaves.jpg"])
def test_real_hidden_and_overexposed_cards_are_refused(real_data, name):
    found = measure(real_data / "photos/cards-and-pots" / name)
    assert "card_refused" in found.scan.flags
    assert found.scan.calibration == "none"
    assert "colour card" in found.messages[0]


@pytest.mark.parametrize("angle", [0, 20, 45, 90, 160, 250])
@pytest.mark.parametrize("mirrored", [False, True])
def test_the_card_is_read_turned_and_slanted(angle, mirrored):
    turn = np.vstack([cv2.getRotationMatrix2D((400, 500), angle, 0.9), (0, 0, 1)])
    slant = np.array([(1, 0, 0), (0, 1, -200), (3e-4, -2e-4, 1)])
    rgb = cv2.warpPerspective(WITH_CARD, slant @ turn, (800, 600))
    card = find_card(rgb[:, ::-1].copy() if mirrored else rgb)
    assert card.colours == pytest.approx(PATCHES, abs=4)


def test_a_grid_of_other_colours_is_no_card():
    rgb = WITH_CARD.copy()
    for index, patch in enumerate(np.random.default_rng(0).permutation(PATCHES)):
        top, left = 434 + index // 6 * 36, 294 + index % 6 * 36
        rgb[top : top + 30, left : left + 30] = patch
    assert find_card(rgb) is None


def test_a_card_in_the_frame_takes_out_the_lamp_and_is_not_foliage(tmp_path, true):
    found = measure(save(tmp_path / "a.png", relit(WITH_CARD, LAMP)))
    assert (found.scan.calibration, found.scan.flags) == ("card_in_frame", ())
    assert colours(found) == pytest.approx(true, abs=3)


def test_one_covered_patch_is_noticed(tmp_path):
    rgb = WITH_CARD.copy()
    rgb[468:502, 328:362] = (200, 160, 140)
    assert "card_refused" in measure(save(tmp_path / "a.png", rgb)).scan.flags


def test_a_card_shot_before_calibrates(tmp_path, true):
    card = save(tmp_path / "card.png", relit(WITH_CARD, LAMP))
    found = measure(save(tmp_path / "a.png", relit(WITHOUT, LAMP)), panel=card)
    assert found.scan.calibration == "card"
    assert colours(found) == pytest.approx(true, abs=3)


def tagged(path, rgb, time, manual=(1, 1), camera="A"):
    exif, tag = Image.Exif(), ExifTags.Base
    exif[tag.Model] = camera
    exif[ExifTags.IFD.Exif] = {
        tag.DateTimeOriginal: f"2026:06:{time}:00",
        tag.ExposureMode: manual[0],
        tag.WhiteBalance: manual[1],
    }
    return save(path, rgb, exif=exif, quality=95, subsampling=0)


def test_a_manual_camera_uses_the_last_card_in_the_folder_or_else_the_next(tmp_path, true):
    tagged(tmp_path / "y.jpg", relit(WITH_CARD, LAMP), "01 09:00")
    tagged(tmp_path / "x.jpg", relit(WITH_CARD, 0.5), "01 10:00")
    for time, lamp, flags in [
        ("01 08:59", LAMP, ()),
        ("01 09:59", LAMP, ()),
        ("01 13:00", 0.5, ("panel_old",)),
    ]:
        found = measure(tagged(tmp_path / "a.jpg", relit(WITHOUT, lamp), time))
        assert (found.scan.calibration, found.scan.flags) == ("card", flags)
        assert colours(found) == pytest.approx(true, abs=3)


@pytest.mark.parametrize(
    "other", [{"manual": (0, 1)}, {"manual": (1, 0)}, {"camera": "B"}, {"time": "02 09:01"}]
)
def test_a_card_that_may_not_hold_is_left_alone(tmp_path, other):
    tagged(tmp_path / "card.jpg", WITH_CARD, "01 09:00")
    (job,) = plan([tagged(tmp_path / "a.jpg", WITHOUT, **{"time": "01 09:01"} | other)], Options())
    assert job.earlier.colours is None


def test_a_card_shot_on_automatic_says_that_it_is_not_used(tmp_path):
    card = tagged(tmp_path / "card.jpg", leaves_on_sheet(2, (), True).rgb, "01 09:00", (0, 0))
    first, second = plan([card, tagged(tmp_path / "a.jpg", WITHOUT, "01 09:01")], Options())
    assert "--panel" in first.measure(Options()).messages[0]
    assert second.earlier.colours is None


def test_another_exposure_than_the_cards_is_allowed_for_and_flagged(tmp_path, true):
    def shot(name, rgb, exposure_s):
        exif = Image.Exif()
        exif[ExifTags.IFD.Exif] = {ExifTags.Base.ExposureTime: exposure_s}
        return save(tmp_path / name, relit(rgb, exposure_s * 100), exif=exif)

    found = measure(shot("a.png", WITHOUT, 0.005), panel=shot("card.png", WITH_CARD, 0.01))
    assert "light_changed" in found.scan.flags
    assert colours(found) == pytest.approx(true, abs=3)


def test_a_grey_reference_in_the_frame_or_shot_before(tmp_path, true):
    rgb = WITHOUT.copy()
    rgb[400:500, 100:300] = 118
    path = save(tmp_path / "a.png", relit(rgb, LAMP))
    grey = save(tmp_path / "grey.png", relit(np.full((60, 80, 3), 188), LAMP))
    for found, name in [
        (measure(path, panel_region=(110, 410, 180, 80), panel_reflectance=0.18), "grey_in_frame"),
        (measure(path, panel=grey, panel_reflectance=0.5), "grey"),
    ]:
        assert found.scan.calibration == name
        assert colours(found) == pytest.approx(true, abs=3)


@pytest.mark.parametrize(
    ("rgb", "settings", "cause"),
    [
        (WITHOUT, {}, "No 24-patch colour card"),
        (relit(WITH_CARD, 4), {}, "overexposed"),
        (np.full_like(WITHOUT, 255), {"panel_reflectance": 0.9}, "overexposed"),
        (WITHOUT, {"panel_region": (50, 50, 120, 120), "panel_reflectance": 0.18}, "even colour"),
        (WITHOUT, {"panel_region": (900, 0, 50, 50), "panel_reflectance": 0.18}, "not inside"),
    ],
)
def test_a_reference_shot_that_cannot_serve_fails_the_photos(tmp_path, rgb, settings, cause):
    with pytest.raises(CalibrationError, match=cause):
        measure(tmp_path / "a.png", panel=save(tmp_path / "panel.png", rgb), **settings)
