import pickle

import numpy as np
import pytest
from PIL import Image

from leafscan.errors import CalibrationError, InputError
from leafscan.measure import cube_passes
from leafscan.measure.bands import wavelength_of
from leafscan.pipeline.cube import plan
from leafscan.pipeline.jobs import Failure, Options
from leafscan.sensors.envi import cube as envi_cube
from spectra_support import AXES, tray, write_cube

NM = np.arange(400.0, 1001, 5)
CUBE, LABELS, LEAVES = tray(NM)
LAMP = 3000 * np.exp(-(((NM - 700) / 260) ** 2)) * np.linspace(0.7, 1, 66)[:, None]
DARK = np.full((4, 66, NM.size), 100) + np.arange(66)[:, None]


def measure(folder, **settings):
    options = Options(**settings)
    (job,) = plan([*folder.glob("*.hdr"), *folder.glob("*.raw")], options)
    if isinstance(job, Failure):
        raise job.error
    return pickle.loads(pickle.dumps(job)).measure(options)


def spectra(measurement):
    rows = measurement.scan.rows()
    return np.array([[v for k, v in row.items() if wavelength_of(k)] for row in rows], dtype=float)


def write_raw(folder, cube=CUBE * LAMP, white=LAMP + DARK, **fields):
    write_cube(folder / "white_ref.hdr", white, NM, "<u2", **fields)
    write_cube(folder / "dark_ref.hdr", DARK, NM, "<u2", "bsq")
    write_cube(folder / "tray.hdr", np.minimum(cube + DARK[0], 4095), NM, "<u2", tint=10)


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(envi_cube, "_PIECE_VALUES", 7 * 66 * NM.size)


@pytest.mark.parametrize("interleave", AXES)
def test_each_leaf_gets_its_mean_spectrum(tmp_path, interleave):
    write_cube(tmp_path / "tray.hdr", CUBE, NM, ">f8", interleave, offset=3)
    result = measure(tmp_path)
    np.testing.assert_allclose(spectra(result), LEAVES, atol=1e-6)
    assert (result.labels == LABELS).mean() > 0.97
    assert (result.scan.calibration, result.full_size) == ("reflectance", (66, 30))
    assert [row["flags"] for row in result.scan.rows()] == [""] * 3
    assert result.picture().shape == (30, 66, 3)


def test_a_large_frame_is_segmented_coarsely_and_averaged_fully(tmp_path, monkeypatch):
    monkeypatch.setattr(cube_passes, "WORKING_PIXELS", 2000)
    monkeypatch.setattr(cube_passes, "_COARSE_VALUES", 80_000)
    cube, labels, _ = tray(NM, 70, 130)
    write_cube(tmp_path / "tray.hdr", cube, NM)
    result = measure(tmp_path)
    assert result.labels.shape == (24, 44)
    np.testing.assert_allclose(spectra(result), LEAVES, atol=1e-6)
    assert result.scan.regions[0].values["pixels"] > 0.6 * (labels == 1).sum()
    coarse = result.spectra()
    assert coarse.bands.shape == (NM.size, 18, 33)
    np.testing.assert_allclose(coarse.bands[:, 9, 5], LEAVES[0], atol=1e-6)


@pytest.mark.parametrize(
    ("values", "dtype", "fields"),
    [
        (CUBE * 10_000, "<i2", {"reflectance_scale_factor": "10000.000"}),
        (CUBE * 10_000, "<u2", {"description": "{Reflectance}"}),
        (CUBE * 100, "<f4", {"description": "{Reflectance in percent}"}),
        (
            CUBE * 5000 + 50,
            "<u2",
            {"data_gain_values": [2e-4] * 121, "data_offset_values": [-0.01] * 121},
        ),
        (CUBE[..., ::-1], "<f4", {"wavelength": NM[::-1] / 1000}),
    ],
)
def test_scales(tmp_path, values, dtype, fields):
    write_cube(tmp_path / "tray.hdr", values, NM, dtype, **fields)
    np.testing.assert_allclose(spectra(measure(tmp_path)), LEAVES, atol=1.1e-4)


@pytest.mark.parametrize("scale", [100, 4000])
def test_numbers_of_unknown_scale_are_never_taken_for_reflectance(tmp_path, scale):
    write_cube(tmp_path / "tray.hdr", CUBE * scale, NM)
    with pytest.raises(CalibrationError, match=r"--white.*reflectance scale factor"):
        measure(tmp_path)


def test_references_beside_a_raw_cube_are_used(tmp_path):
    write_raw(tmp_path)
    result = measure(tmp_path)
    np.testing.assert_allclose(spectra(result), LEAVES, atol=3e-4)
    assert result.scan.calibration == "white_dark"
    grey = measure(tmp_path, panel_reflectance=((1000, 0.6), (400, 0.5)))
    np.testing.assert_allclose(spectra(grey), LEAVES * np.linspace(0.5, 0.6, NM.size), atol=3e-4)
    assert grey.scan.id == result.scan.id


def test_references_of_any_name_can_be_given(tmp_path):
    write_raw(tmp_path)
    for path in tmp_path.glob("*_ref.*"):
        path.rename(path.with_stem(path.stem[0]))
    result = measure(tmp_path, white=tmp_path / "w.raw", dark=tmp_path / "d.hdr")
    np.testing.assert_allclose(spectra(result), LEAVES, atol=3e-4)


def test_a_reference_alone_is_scanned_only_on_request(tmp_path):
    write_raw(tmp_path)
    white = tmp_path / "white_ref.hdr"
    (failure,) = plan([white], Options())
    assert "named as a white or dark reference" in str(failure.error)
    (job,) = plan([white], Options(white=white))
    np.testing.assert_allclose(spectra(job.measure(Options())), 1, atol=1e-3)


def test_references_are_not_applied_to_reflectance(tmp_path):
    write_raw(tmp_path)
    write_cube(tmp_path / "tray.hdr", CUBE, NM)
    np.testing.assert_allclose(spectra(measure(tmp_path)), LEAVES, atol=1e-6)


def test_a_white_of_shorter_exposure(tmp_path):
    write_raw(tmp_path, white=LAMP / 2 + DARK, tint=5)
    np.testing.assert_allclose(spectra(measure(tmp_path)), LEAVES, atol=1e-3)


def test_a_frame_cameras_white_corrects_both_directions(tmp_path):
    light = LAMP * np.hanning(40)[5:35, None, None]
    write_raw(tmp_path, CUBE * light, light + DARK[0])
    np.testing.assert_allclose(spectra(measure(tmp_path)), LEAVES, atol=5e-4)


def test_where_white_equals_dark_nothing_is_made_up(tmp_path):
    white = LAMP + DARK
    white[:, :, 0], white[:, 11, 54] = DARK[:, :, 0], DARK[:, 11, 54]
    write_raw(tmp_path, white=white)
    result = measure(tmp_path)
    assert np.isnan(spectra(result)[:, 0]).all()
    np.testing.assert_allclose(spectra(result)[:, 1:], LEAVES[:, 1:], atol=3e-4)
    assert result.scan.regions[0].flags == ("bands_dropped",)


@pytest.mark.parametrize(
    ("white", "cause"),
    [(DARK, "no brighter than the dark"), (np.minimum(3 * LAMP + DARK, 4095), "overexposed")],
)
def test_a_useless_white_is_refused(tmp_path, white, cause):
    write_raw(tmp_path, white=white)
    with pytest.raises(CalibrationError, match=cause):
        measure(tmp_path)


def test_a_white_from_another_camera_is_refused(tmp_path):
    write_raw(tmp_path, wavelength=NM + 500)
    with pytest.raises(CalibrationError, match="other wavelengths"):
        measure(tmp_path)


def test_clipped_pixels_are_left_out(tmp_path):
    counts = CUBE * LAMP
    counts[14:16, 10:12, 70:90] *= 9
    counts[LABELS == 3] *= 4
    write_raw(tmp_path, counts)
    result = measure(tmp_path)
    np.testing.assert_allclose(spectra(result)[:2], LEAVES[:2], atol=3e-4)
    assert ["saturated" in region.flags for region in result.scan.regions] == [False, False, True]


def test_bad_bands_and_no_data(tmp_path):
    values = CUBE * 10_000
    values[13:15] = -9999
    write_cube(
        tmp_path / "tray.hdr",
        values,
        NM,
        "<i2",
        reflectance_scale_factor=10_000,
        data_ignore_value=-9999,
        bbl=(NM < 990).astype(int),
        map_info="{UTM, 1, 1}",
    )
    Image.fromarray(LABELS).save(tmp_path / "trees.png")
    result = measure(tmp_path, label_image=tmp_path / "trees.png")
    np.testing.assert_allclose(spectra(result), np.where(NM < 990, LEAVES, np.nan), atol=1e-4)
    assert result.scan.scale == "canopy"


@pytest.mark.parametrize("kind", ["16 bit", "palette", "float", "envi", "colour"])
def test_the_users_regions_keep_their_numbers(tmp_path, kind):
    write_cube(tmp_path / "tray.hdr", CUBE, NM)
    numbers, path = [7, 40, 200], tmp_path / "regions.png"
    drawn = np.array([0, *numbers], np.uint16)[LABELS]
    if kind == "envi":
        path = write_cube(tmp_path / "regions.hdr", drawn[..., None], None, "u1")
    elif kind == "float":
        path = path.with_suffix(".tif")
        Image.fromarray(np.where(drawn, drawn, np.nan).astype("f4")).save(path)
    elif kind == "palette":
        image = Image.fromarray(drawn.astype("u1"))
        image.putpalette(bytes(range(256)) * 3)
        image.save(path)
    elif kind == "colour":
        numbers = [1, 2, 3]
        colours = np.array([[0, 0, 0], [255, 0, 0], [0, 0, 255], [0, 255, 0]], "u1")
        Image.fromarray(colours[LABELS]).save(path)
    else:
        Image.fromarray(drawn).save(path)
    result = measure(tmp_path, label_image=path)
    assert [region.number for region in result.scan.regions] == numbers
    assert result.scan.regions[1].values["pixels"] == (LABELS == 2).sum()
    np.testing.assert_allclose(spectra(result), LEAVES, atol=1e-6)


@pytest.mark.parametrize(
    ("drawn", "cause"),
    [(LABELS.T, "30 x 66 px"), (0 * LABELS, "0 regions"), (LABELS / np.float32(2), "fractions")],
)
def test_a_wrong_label_image_is_refused(tmp_path, drawn, cause):
    write_cube(tmp_path / "tray.hdr", CUBE, NM)
    Image.fromarray(drawn).save(tmp_path / "regions.tif")
    with pytest.raises(InputError, match=cause):
        measure(tmp_path, label_image=tmp_path / "regions.tif")


@pytest.mark.parametrize(
    "wavelengths", [np.arange(400, 851, 5), np.arange(950, 1700, 6), [475, 560, 668, 717, 842]]
)
def test_leaves_are_found_in_other_ranges(tmp_path, wavelengths):
    cube, _, leaves = tray(wavelengths)
    write_cube(tmp_path / "tray.hdr", cube, wavelengths)
    result = measure(tmp_path)
    np.testing.assert_allclose(spectra(result), leaves, atol=1e-6)
    assert result.scan.flags == ()


def test_a_yellow_leaf_alone_is_a_leaf(tmp_path):
    yellow = np.interp(NM, [500, 560, 1000], [0.08, 0.42, 0.46])
    write_cube(tmp_path / "tray.hdr", np.where(LABELS[..., None] == 2, yellow, 0.02), NM)
    result = measure(tmp_path)
    np.testing.assert_allclose(spectra(result), [yellow], atol=1e-6)
    assert result.scan.flags == ()


def test_canopy_is_one_region(tmp_path):
    write_cube(tmp_path / "tray.hdr", CUBE, NM)
    result = measure(tmp_path, regions="canopy")
    np.testing.assert_allclose(spectra(result), [LEAVES.mean(axis=0)], atol=1e-3)
    assert result.scan.scale == "canopy"


def test_the_real_kernel_is_measured_but_is_no_leaf(real_data, tmp_path):
    folder = real_data / "spectra" / "envi-maize-kernel"
    result = measure(folder)
    assert (result.scan.flags, len(result.scan.regions)) == (("no_leaves",), 1)

    raw, dark, white = (
        np.fromfile(path, "<u2").reshape(31, 580, 43).astype(float)
        for path in sorted(folder.glob("*.raw"))
    )
    dark, white = dark.mean(axis=0), white.mean(axis=0)
    expected = ((raw - dark)[:, 40:] / (white - dark)[40:]).swapaxes(1, 2)[result.labels > 0]
    Image.fromarray(result.labels.astype("u1")).save(tmp_path / "kernel.png")
    (spectrum,) = spectra(measure(folder, label_image=tmp_path / "kernel.png"))
    np.testing.assert_allclose(spectrum[40:], expected.mean(axis=0), atol=1e-3)
    assert np.isnan(spectrum[:10]).all()
    assert 0 < np.nanmin(spectrum) < np.nanmax(spectrum) < 1
