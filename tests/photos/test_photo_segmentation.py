import cv2
import numpy as np
import pytest

from leafscan.measure.photo_foliage import SEGMENTERS
from leafscan.simulators.photo import canopy, leaves_on_sheet, potted_plant
from photo_support import colours, measure, overlap, relit, save


def test_wheat_that_the_network_was_not_fitted_to(real_data):
    scores = {name: [] for name in SEGMENTERS}
    for path in sorted(real_data.glob("photos/wheat/images/*.png"))[3::4]:
        true = cv2.imread(str(path.parents[1] / "masks" / path.name), cv2.IMREAD_GRAYSCALE)
        for name, found in scores.items():
            found.append(overlap(measure(path, segmentation=name).labels, true))
    means = {name: np.mean(found) for name, found in scores.items()}
    assert means["auto"] > 0.78
    assert means["auto"] > max(means["wheat"], means["agarwood"]) + 0.05


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("card_detached_leaves.jpg", 15),
        ("card_only_source.jpg", 0),
        ("card_only_target.jpg", 0),
        ("card_partly_hidden.png", 1),
        ("potted_side_white.jpg", 1),
    ],
)
def test_real_indoor_photos_give_their_count(real_data, name, count):
    assert len(measure(real_data / "photos/cards-and-pots" / name).scan.regions) == count


def test_a_closed_canopy_is_not_taken_for_one_leaf(real_data):
    paths = sorted(real_data.glob("photos/wheat/images/*.png"))
    assert {measure(paths[index]).scan.scale for index in (3, 5, 11, 30, 32)} == {"canopy"}


def test_a_lobed_leaf_is_one_row_on_either_background(real_data):
    for path in sorted(real_data.glob("photos/papaya/*/*/*.jpg"))[8::22]:
        scan = measure(path).scan
        assert (len(scan.regions), scan.scale) == (1, "leaf"), path


@pytest.mark.parametrize("backdrop", [(250, 250, 250), (15, 15, 18), (40, 70, 160)])
@pytest.mark.parametrize("lamp", [(1, 1, 1), (1, 0.75, 0.35), (0.9, 0.55, 1)])
def test_green_and_yellow_leaves_are_each_counted_in_reading_order(tmp_path, backdrop, lamp):
    sheet = leaves_on_sheet(3, (0, 55, 8, 40, 20, 60, 2, 30), backdrop=backdrop)
    found = measure(save(tmp_path / "a.jpg", relit(sheet.rgb, lamp), quality=90))
    assert len(found.scan.regions) == 8
    assert min(overlap(found.labels == n, sheet.labels == n) for n in range(1, 9)) > 0.9


def test_a_leaf_bleached_to_straw_at_one_end_is_whole(tmp_path):
    sheet = leaves_on_sheet(3, (30,))
    sheet.rgb[:125][sheet.labels[:125] > 0] = (232, 205, 150)
    found = measure(save(tmp_path / "a.png", sheet.rgb))
    assert overlap(found.labels, sheet.labels) > 0.9


@pytest.mark.parametrize(
    ("name", "shade", "leaf"),
    [("mt007b", (670, 440), (560, 490)), ("mt004b", (660, 450), (500, 450))],
)
def test_paper_in_a_leafs_green_shadow_is_not_leaf(real_data, name, shade, leaf):
    (path,) = real_data.glob(f"photos/papaya/*/white_bg/{name}.jpg")
    labels = cv2.resize(measure(path).labels, (1024, 1024), interpolation=cv2.INTER_NEAREST)
    assert (labels[shade[::-1]], labels[leaf[::-1]], labels.max()) == (0, 1, 1)


def test_leaves_that_touch_are_two(tmp_path):
    rgb = np.full((300, 500, 3), 235, np.uint8)
    for centre in (150, 150), (345, 160):
        cv2.ellipse(rgb, (centre, (205, 110), 5), (70, 120, 45), -1)
    assert len(measure(save(tmp_path / "a.png", rgb)).scan.regions) == 2


def test_a_canopy_is_one_region_without_being_asked(tmp_path):
    field = canopy(0, 40)
    found = measure(save(tmp_path / "a.png", field.rgb))
    assert (len(found.scan.regions), found.scan.scale) == (1, "canopy")
    assert overlap(found.labels, field.labels) > 0.8


def test_a_held_leaf_is_measured_without_the_foliage_behind(tmp_path):
    rgb = cv2.GaussianBlur(canopy(1, 50).rgb, (0, 0), 1.5)
    true = cv2.ellipse(np.zeros((320, 320), np.uint8), ((165, 150), (200, 110), 60), 1, -1)
    rgb[true > 0] = (120, 160, 60)
    found = measure(save(tmp_path / "a.png", rgb), regions="held")
    assert overlap(found.labels, true) > 0.9
    assert colours(found)[0] == pytest.approx((120, 160, 60), abs=3)


@pytest.mark.parametrize("regions", ["leaves", "canopy", "held"])
def test_an_empty_frame_says_so(tmp_path, regions):
    scan = measure(save(tmp_path / "a.png", leaves_on_sheet(0, ()).rgb), regions=regions).scan
    assert not scan.regions
    assert "no_leaves" in scan.flags


def test_the_wheat_rule_drops_yellow_leaves_and_soil():
    rgb = np.uint8([[(60, 130, 40), (200, 210, 50), (125, 100, 78)]])
    assert SEGMENTERS["wheat"](rgb).mask.tolist() == [[1, 0, 0]]


def test_the_agarwood_rule_drops_backdrop_and_pot():
    plant = potted_plant(0, 60)
    assert overlap(SEGMENTERS["agarwood"](plant.rgb).mask, plant.labels) > 0.8
