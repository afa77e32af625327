import csv
import importlib.util
import os
import runpy
import shutil

import numpy as np
import pytest
import tifffile
from PIL import Image

from leafscan import api
from leafscan.sensors.rededge.capture import files_of_capture, read_capture
from leafscan.sensors.rededge.light_sensor import sensed_irradiance
from leafscan.sensors.rededge.radiometry import radiance
from leafscan.sensors.rededge.tags import read_band
from rededge_support import csv_rows, flags

RP02 = {475: 0.67, 560: 0.69, 668: 0.68, 717: 0.67, 840: 0.61}


@pytest.fixture(scope="module")
def captures(real_data):
    return real_data / "captures"


@pytest.fixture(scope="module")
def reference(captures):
    with (captures / "reference.csv").open() as stream:
        return {captures / row["file"]: row for row in csv.DictReader(stream)}


def test_radiance_matches_the_reference(reference):
    squares = {
        "frame": np.s_[:],
        "top_left": np.s_[:64, :64],
        "centre": np.s_[448:512, 608:672],
        "bottom_right": np.s_[-64:, -64:],
    }
    for path, row in reference.items():
        band = read_band(path)
        image = radiance(band, band.pixels())
        for name, square in squares.items():
            assert image[square].mean() == pytest.approx(float(row[f"radiance_{name}"]), rel=1e-4)


def test_panel_and_light_sensor_match_the_reference(reference):
    for path in (path for path in reference if path.name.endswith("_1.tif")):
        capture = read_capture(files_of_capture(path))
        rows = [reference[band.path] for band in capture.bands]
        if rows[0]["panel_radiance"]:
            given = RP02 if "rededge3" in str(path) else None
            assert [row["radiance"] for row in api.panel(path, panel_reflectance=given)] == (
                pytest.approx([float(row["panel_radiance"]) for row in rows], rel=0.02)
            )
        sensed = [float(row["dls_horizontal_irradiance"] or "nan") for row in rows]
        if min(sensed) > 0:
            assert sensed_irradiance(capture) == pytest.approx(sensed, rel=0.002)


def test_radiance_matches_the_makers_library_live(captures):
    if not (importlib.util.find_spec("micasense") and shutil.which("exiftool")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs the maker's library")
    from micasense.image import Image as TheirImage

    for path in sorted(captures.glob("[mr]*/*_4.tif")):
        band = read_band(path)
        theirs = TheirImage(str(path)).radiance()
        np.testing.assert_allclose(radiance(band, band.pixels()), theirs, rtol=1e-4, atol=1e-7)


def test_every_capture_gives_rows_or_a_remedy(captures, cli, tmp_path):
    status, out, err = cli("scan", captures, "--format", "csv", "--overlays", tmp_path / "o")
    rows = {row["source"].removeprefix(f"{captures}/")[:-6]: row for row in csv_rows(out)}
    assert status == 1
    assert "Parrot Sequoia" in err and "--panel-reflectance 475=R" in err
    assert len(rows) == len(csv_rows(out)) == len(list((tmp_path / "o").iterdir())) == 8
    assert "no_calibration" in flags(rows["mx-greenhouse/IMG_0003"])
    assert "light_changed" in flags(rows["rededge-m-field/IMG_0007"])
    assert rows["rededge3-orchard/IMG_0001"]["calibration"] == "light_sensor"
    plants = {name for name, row in rows.items() if row["spad_pred"]}
    assert plants == {
        "mx-dual-panel-on-grass/IMG_0000",
        "rededge-m-field/IMG_0007",
        "rededge3-orchard/IMG_0001",
    }
    for name in plants:
        assert rows[name]["scale"] == "canopy" and 0.7 < float(rows[name]["ndvi"]) < 0.9
        assert "misaligned" not in flags(rows[name])
    assert float(rows["mx-dual-panel-on-grass/IMG_0000"]["distance_m"]) == pytest.approx(
        1.2, abs=0.1
    )


@pytest.mark.parametrize(
    ("first_file", "median_px", "within_2px"),
    [
        ("mx-dual-panel-on-grass/IMG_0000_1.tif", 0.7, 0.9),
        ("mx-greenhouse/IMG_0003_1.tif", 0.7, 0.9),
        ("mx-panel-handheld/IMG_0005_1.tif", 0.7, 0.9),
        # Many of its tiles hold one straight edge, along which the measure finds any shift.
        ("mx-panel-no-irradiance/IMG_0000_1.tif", 0.7, 0.87),
        ("rededge-m-field/IMG_0000_1.tif", 0.7, 0.9),
        ("rededge-m-field/IMG_0007_1.tif", 0.7, 0.9),
        ("rededge3-orchard/IMG_0000_1.tif", 0.7, 0.9),
    ],
)
def test_stacks_line_up(captures, real_data, cli, tmp_path, first_file, median_px, within_2px):
    measure = runpy.run_path(str(real_data.parent / "tools" / "alignment_error.py"))
    cli("scan", captures / first_file, "--stacks", tmp_path / "s", "--masks", tmp_path / "m")
    (path,) = (tmp_path / "s").iterdir()
    stack = tifffile.imread(path)
    assert stack.dtype == np.float32 and stack.shape[1:] == (960, 1280)
    assert ("radiance" in path.name) == ("greenhouse" in first_file)
    assert Image.open(tmp_path / "m" / f"{first_file[-14:-6]}.png").size == (1280, 960)
    figures = measure["alignment_error"](stack)
    assert figures["median_px"] <= median_px and figures["within_2px"] >= within_2px
    assert figures["filled"] >= 0.8 and figures["measured"] >= 0.8


def test_a_band_that_cannot_be_aligned_is_flagged(captures, tmp_path):
    for path in (captures / "rededge-m-field").glob("IMG_0007_*"):
        content = bytearray(path.read_bytes())
        if path.name.endswith("_4.tif"):
            content[8 : 8 + 1280 * 960 * 2] = tifffile.imread(path)[::-1].tobytes()
        (tmp_path / path.name).write_bytes(content)
    assert all("misaligned" in flags(row) for row in api.scan(tmp_path))
