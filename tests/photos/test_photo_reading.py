import contextlib
import struct
import zlib
from pathlib import Path

import cv2
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image, ImageCms

from leafscan.errors import InputError
from leafscan.pipeline.inputs import find_inputs
from leafscan.sensors.photo import read_photo
from leafscan.simulators.photo import leaves_on_sheet
from photo_support import measure, save

RGB = leaves_on_sheet(1).rgb[:240, :400].copy()
DEEP = RGB.astype(np.uint16) * 257
TAG = ExifTags.Base


def with_alpha(pixels):
    return np.dstack([pixels, np.full_like(pixels[..., 0], np.iinfo(pixels.dtype).max)])


WRITERS = {
    "a.png": lambda path: save(path, RGB),
    "alpha.png": lambda path: save(path, with_alpha(RGB)),
    "deep.png": lambda path: cv2.imwrite(str(path), DEEP[..., ::-1]),
    "deep-alpha.png": lambda path: cv2.imwrite(str(path), with_alpha(DEEP[..., ::-1])),
    "lzw.tif": lambda path: save(path, RGB, compression="tiff_lzw"),
    "deep.tif": lambda path: tifffile.imwrite(path, DEEP, photometric="rgb"),
    "deep-big-endian.tif": lambda path: tifffile.imwrite(path, DEEP, byteorder=">"),
    "deep-tiled.tif": lambda path: tifffile.imwrite(path, DEEP, tile=(64, 64), compression="zlib"),
    "deep-alpha.tif": lambda path: tifffile.imwrite(path, with_alpha(DEEP), photometric="rgb"),
    "planes.tif": lambda path: tifffile.imwrite(path, RGB.transpose(2, 0, 1), photometric="rgb"),
    "deep-planes.tif": lambda p: tifffile.imwrite(p, DEEP.transpose(2, 0, 1), photometric="rgb"),
    "a.bmp": lambda path: save(path, RGB),
    "a.webp": lambda path: save(path, RGB, lossless=True),
    "葉 1.JPG": lambda path: save(path, RGB, format="PNG"),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_lossless_form_reads_the_same(tmp_path, name):
    WRITERS[name](tmp_path / name)
    assert np.array_equal(read_photo(tmp_path / name).rgb, RGB)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp"])
@pytest.mark.parametrize(
    ("orientation", "stored"),
    [
        (2, RGB[:, ::-1]),
        (3, RGB[::-1, ::-1]),
        (5, RGB.transpose(1, 0, 2)),
        (6, np.rot90(RGB)),
        (8, np.rot90(RGB, -1)),
    ],
)
def test_exif_turns_it_upright(tmp_path, suffix, orientation, stored):
    exif = Image.Exif()
    exif[TAG.Orientation] = orientation
    photo = read_photo(save(tmp_path / f"a{suffix}", stored, exif=exif))
    assert photo.full_size == (400, 240)
    assert cv2.absdiff(photo.rgb, RGB).mean() < 3


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif"])
def test_a_large_photo_keeps_its_own_pixels_as_the_unit(tmp_path, suffix):
    exif = Image.Exif()
    exif[TAG.Orientation] = 6
    large = np.rot90(cv2.resize(RGB, None, fx=5, fy=5))
    small = measure(save(tmp_path / "small.png", RGB))
    found = measure(save(tmp_path / f"large{suffix}", large, exif=exif))
    assert found.full_size == (2000, 1200)
    areas = [[r.values["area_px"] for r in each.scan.regions] for each in (found, small)]
    assert areas[0] == pytest.approx(25 * np.array(areas[1]), rel=0.04)


def test_a_heic_is_upright_and_in_srgb():
    """The file is 96 x 64 upright, stored on its side: Display P3 (80, 130, 60) left of white."""
    photo = read_photo(Path(__file__).with_name("turned_p3.heic"))
    assert (photo.full_size, photo.tags.camera) == ((96, 64), "phone")
    assert photo.rgb[32, 20] == pytest.approx((62, 132, 48), abs=3)
    assert photo.rgb[32, 80].min() > 250


def test_a_profile_is_judged_by_its_colours_and_not_its_name(tmp_path):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"?XYZ").replace(b"bXYZ", b"rXYZ").replace(b"?XYZ", b"bXYZ")
    for profile, true in (srgb, RGB), (swapped + b"sRGB", RGB[..., ::-1]), (b"damaged", RGB):
        photo = read_photo(save(tmp_path / "a.png", RGB, icc_profile=profile))
        assert cv2.absdiff(photo.rgb, true).max() <= 1


def test_a_phones_folder_gives_each_shot_once_and_names_what_it_cannot_read(tmp_path):
    shots = ["IMG_1.HEIC", "IMG_2.JPG", "green thumb.jpg", "leaf 3 (1).webp", "thumbs/own.jpg"]
    spare = ["IMG_2.HEIC", "IMG_2.DNG", "IMG_2_thumb.jpg", "Thumbnails/IMG_1.jpg", "IMG_1.MOV"]
    for name in *shots, *spare, "IMG_4.DNG":
        save(tmp_path / name, RGB[:8, :8], format="JPEG")
    inputs = find_inputs([tmp_path])
    assert inputs.files == {"photo": [tmp_path / name for name in shots]}
    assert [failure.source.name for failure in inputs.failures] == ["IMG_4.DNG"]


@pytest.mark.parametrize(
    ("head", "size", "cause"),
    [
        (b"\xff\xd8\xff", 3e9, "over 1500 MB"),
        (b"\0\0\0\x18ftypheic", 2e8, "over 100 MB"),
        (b"", 1e9, "unknown format"),
    ],
)
def test_a_huge_file_is_refused_unread(tmp_path, monkeypatch, head, size, cause):
    monkeypatch.delattr("hashlib.file_digest")
    with (tmp_path / "a.jpg").open("wb") as stream:
        stream.write(head)
        stream.truncate(int(size))
    with pytest.raises(InputError, match=cause):
        read_photo(tmp_path / "a.jpg")


def test_what_is_transparent_is_not_measured(tmp_path):
    rgba = with_alpha(RGB)
    rgba[:, 200:, 3] = 0
    (leaf,) = measure(save(tmp_path / "a.png", rgba)).scan.regions
    assert leaf.box[2] <= 0.5


def test_time_place_and_exposure_come_from_the_tags(tmp_path):
    exif = Image.Exif()
    exif[ExifTags.IFD.Exif] = {
        TAG.DateTimeOriginal: "2026:06:15 10:15:00",
        TAG.OffsetTimeOriginal: "+02:00",
        TAG.ExposureTime: 0.01,
        TAG.ISOSpeedRatings: 400,
        TAG.FNumber: 2.0,
    }
    exif[ExifTags.IFD.GPSInfo] = {1: "S", 2: (12.0, 30.0, 0.0), 3: "E", 4: (9.0, 15.0, 0.0)}
    photo = read_photo(save(tmp_path / "a.jpg", RGB, exif=exif))
    assert photo.tags.time == "2026-06-15T10:15:00+02:00"
    assert (photo.tags.latitude, photo.tags.longitude, photo.tags.exposure) == (-12.5, 9.25, 1.0)


def test_an_unset_clock_gives_no_time(tmp_path):
    exif = Image.Exif()
    exif[ExifTags.IFD.Exif] = {TAG.DateTimeOriginal: "0000:00:00 00:00:00"}
    assert read_photo(save(tmp_path / "a.jpg", RGB, exif=exif)).tags.time is None


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif"])
def test_a_file_cut_short_is_refused(tmp_path, suffix):
    path = save(tmp_path / f"a{suffix}", RGB)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match="Copy it again"):
        read_photo(path)


@pytest.mark.parametrize("pixels", [RGB[..., 1], DEEP[..., 1]])
def test_a_grey_image_is_refused(tmp_path, pixels):
    with pytest.raises(InputError, match="no colour"):
        read_photo(save(tmp_path / "a.png", pixels))


@pytest.mark.parametrize("side", [13_000, 60_000])
def test_too_many_pixels_are_refused_from_the_header(tmp_path, side):
    content = bytearray(save(tmp_path / "a.png", RGB).read_bytes())
    content[16:24] = struct.pack(">II", side, side)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    (tmp_path / "a.png").write_bytes(content)
    with pytest.raises(InputError, match="160 megapixels"):
        read_photo(tmp_path / "a.png")


@pytest.mark.parametrize("shape", [(1, 1), (1, 500), (17, 3), (1, 500_000)])
def test_a_sliver_is_measured_without_a_crash(tmp_path, shape):
    path = save(tmp_path / "a.png", np.full((*shape, 3), (60, 120, 40), np.uint8))
    assert measure(path).full_size == shape[::-1]


@given(
    suffix=st.sampled_from([".jpg", ".png", ".tif"]),
    changes=st.dictionaries(st.integers(0, 400), st.integers(0, 255), max_size=4),
)
def test_a_damaged_file_reads_or_is_refused(tmp_path_factory, suffix, changes):
    exif = Image.Exif()
    exif[TAG.Orientation], exif[TAG.Model] = 6, "camera"
    path = save(tmp_path_factory.getbasetemp() / f"damaged{suffix}", RGB[:40, :40], exif=exif)
    content = bytearray(path.read_bytes())
    for place, value in changes.items():
        content[place] = value
    path.write_bytes(content)
    with contextlib.suppress(InputError):
        assert read_photo(path).rgb.shape[2] == 3
