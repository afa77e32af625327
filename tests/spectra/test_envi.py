from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from spectral.io import envi

from leafscan.errors import CalibrationError, InputError
from leafscan.sensors.envi.cube import MAX_BANDS, open_cube
from leafscan.sensors.envi.references import Folder
from spectra_support import AXES, ENVI_TYPES, write_cube, write_header

NM = np.array([450.5, 550, 650, 750, 1050.25])
VALUES = np.arange(7 * 6 * 5).reshape(7, 6, 5)


@pytest.mark.parametrize("interleave", AXES)
@pytest.mark.parametrize("order", [0, 1])
def test_reads_what_spectral_python_writes(tmp_path, interleave, order):
    for dtype in ENVI_TYPES:
        path = tmp_path / f"{dtype}.hdr"
        envi.save_image(str(path), VALUES, dtype=dtype, interleave=interleave, byteorder=order)
        np.testing.assert_array_equal(open_cube(path).read(2, 5).swapaxes(1, 2), VALUES[2:5])


def test_real_cubes_agree_with_spectral_python(real_data, tmp_path):
    headers = sorted((real_data / "spectra" / "envi-maize-kernel").glob("*.hdr"))
    assert len(headers) == 3
    for path in headers:
        (tmp_path / path.name).write_text(path.read_text() + "\nbyte order = 0\n")
        theirs = envi.open(str(tmp_path / path.name), str(path.with_suffix(".raw")))
        ours = open_cube(path)
        np.testing.assert_array_equal(ours.read(0, 31).swapaxes(1, 2), theirs.asarray())
        np.testing.assert_array_equal(ours.wavelengths(), theirs.bands.centers)


@pytest.mark.parametrize(
    "fields",
    [
        {"wavelength": NM / 1000, "wavelength_units": "Micrometers"},
        {"wavelength": NM / 1000, "wavelength_units": "Unknown"},
        {"wavelength": NM / 1e9},
        {"wavelength": 1e7 / NM, "wavelength_units": "Wavenumber"},
        {"wavelength": None, "band_names": [f"Band 1 ({nm} Nanometers)" for nm in NM]},
    ],
)
def test_wavelength_spellings(tmp_path, fields):
    cube = open_cube(write_cube(tmp_path / "a.hdr", VALUES, NM, **fields))
    np.testing.assert_array_equal(cube.wavelengths(), NM)


def test_a_header_as_windows_software_writes_it(tmp_path):
    path = write_cube(tmp_path / "a.hdr", VALUES, NM, ">i2", "bsq", offset=129)
    text = path.read_text().upper().replace("= {", "=\n{").replace("}", ",\n}")
    text += "description = {5 µm slit,\nlines = 9}\n; bands = 3\nsensor type =\n"
    path.unlink()
    (tmp_path / "a.BSQ.HDR").write_bytes(text.replace("\n", "\r\n").encode("cp1252"))
    data = (tmp_path / "a.raw").rename(tmp_path / "a.BSQ")
    for named in (data, tmp_path / "a.BSQ.HDR"):
        np.testing.assert_array_equal(open_cube(named).read(0, 7).swapaxes(1, 2), VALUES)
        np.testing.assert_array_equal(open_cube(named).wavelengths(), NM)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"lines": 10**12}, "promises 120,000,000,000,000 bytes.* holds 840"),
        ({"lines": 8}, "promises 960 bytes"),
        ({"samples": -6}, "whole number of at least 1 for `samples`"),
        ({"bands": "many"}, "text where `bands`"),
        ({"data_type": 6}, "not a real number"),
        ({"byte_order": 2}, "byte order"),
        ({"wavelength": NM[:4]}, "4 values of `wavelength`, and needs 5"),
        ({"wavelength": None}, "each band's wavelength"),
        ({"wavelength": [1, 2, 3, 4, 5]}, "numbers its bands"),
        ({"file_compression": 1}, "compressed"),
    ],
)
def test_a_wrong_header_is_refused_by_name(tmp_path, fields, cause):
    with pytest.raises(InputError, match=cause):
        open_cube(write_cube(tmp_path / "a.hdr", VALUES, NM, **fields)).wavelengths()


def test_a_file_of_another_type_than_its_header_says_is_refused(tmp_path):
    path = write_cube(tmp_path / "a.hdr", np.ones((40, 40, 5)), NM, data_type=12)
    with pytest.raises(InputError, match=r"promises 16,000 bytes.* holds 32,000"):
        open_cube(path)


def test_too_many_bands_are_refused(tmp_path):
    with pytest.raises(InputError, match="over 10,000 bands"):
        open_cube(write_cube(tmp_path / "a.hdr", np.ones((1, 1, MAX_BANDS + 1)), None))


def test_half_a_cube_is_refused(tmp_path):
    (tmp_path / "b.raw").touch()
    with pytest.raises(InputError, match="no data file"):
        open_cube(write_header(tmp_path / "a.hdr", VALUES.shape, NM, "u2", "bil"))
    with pytest.raises(InputError, match="no header"):
        open_cube(tmp_path / "b.raw")


@given(st.integers(0, 200), st.integers(0, 12), st.text("{}=,.\n-e019 n", max_size=5))
def test_a_damaged_header_gives_a_cube_or_a_message(tmp_path_factory, at, lost, put):
    path = write_cube(tmp_path_factory.getbasetemp() / "damaged.hdr", VALUES, NM)
    text = path.read_text()
    path.write_text(text[:at] + put + text[at + lost :])
    with suppress(InputError):
        cube = open_cube(path)
        assert cube.read(0, cube.lines).shape[1] == cube.wavelengths().size


def folder_of(tmp_path, names):
    for name in names.split():
        (tmp_path / f"{name}.hdr").touch()
    return Folder(tmp_path)


@pytest.mark.parametrize(
    ("cube", "white", "dark", "others"),
    [
        ("leaf_12", "WHITEREF_leaf_12", "DARKREF_leaf_12", "leaf_1 WHITEREF_leaf_1 DARKREF_leaf_1"),
        ("raw_0", "whiteReference", "darkReference", "raw_2000"),
        ("tray.bil", "White.bil", "dark_current.bil", "white_clover dark_leaves"),
        ("a_raw", "a_white", "a_dark", "b_raw b_white b_dark"),
        ("tray_2", "white_2", "dark", "tray_1 white_1"),
        ("day1_tray", "day1_ref_white", "day1_ref_black", "day2_ref_white"),
        ("B73_top_00", "white_reference_crop", "dark_reference_crop", ""),
        ("clover", None, None, "white_clover whitefly darkroom"),
        ("leaf2", None, None, "leaf1 WHITEREF_leaf1"),
    ],
)
def test_references_are_found_by_name(tmp_path, cube, white, dark, others):
    folder = folder_of(tmp_path, f"{cube} {white or ''} {dark or ''} {others}")
    found = [folder.reference(role, tmp_path / f"{cube}.hdr") for role in ("white", "dark")]
    assert [path and path.stem for path in found] == [white, dark]
    assert not {path.stem for path in folder.references} & {cube, "white_clover", "dark_leaves"}


def test_two_possible_references_are_not_guessed_between(tmp_path):
    with pytest.raises(CalibrationError, match="--white"):
        folder_of(tmp_path, "tray white_0900 white_1400").reference("white", tmp_path / "tray.hdr")
