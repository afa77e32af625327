"""Reading a photo: upright, as 8-bit sRGB, at no more pixels than a leaf needs."""

import ctypes
import hashlib
import math
import sys
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from PIL import ExifTags, Image, ImageOps

from leafscan.errors import InputError
from leafscan.sensors.photo_profile import in_srgb

MAX_PIXELS = 160_000_000
MAX_BYTES = 1_500_000_000  # that many pixels, as 16 bits with alpha and no compression
WORKING_PIXELS = 1_400_000
_LARGE_PIXELS = 8_000_000
_FORMATS = ("JPEG", "PNG", "TIFF", "WEBP", "BMP", "AVIF")
_HELD_WHOLE = (b"RIFF", b"ftyp")  # WebP, HEIC and AVIF, whose decoders read the file into memory
_MAX_HELD_BYTES = 100_000_000
_MANUAL = 1
_TAG, _GPS = ExifTags.Base, ExifTags.GPS
_BAD_TAG = (ArithmeticError, LookupError, TypeError, ValueError)


@dataclass(frozen=True)
class Tags:
    camera: str = ""
    time: str | None = None
    exposure: float | None = None  # time x ISO / f-number squared
    manual: bool = False  # the camera chose neither exposure nor white balance
    latitude: float | None = None
    longitude: float | None = None


@dataclass(frozen=True)
class Photo:
    rgb: np.ndarray  # (rows, columns, 3) uint8, white where the file is transparent
    opaque: np.ndarray | None  # bool, where the file has transparency
    full_size: tuple[int, int]  # upright width and height
    digest: str
    tags: Tags

    @property
    def pixel_size(self) -> float:
        """How many of the file's pixels lie along one of `rgb`."""
        return math.sqrt(math.prod(self.full_size) / math.prod(self.rgb.shape[:2]))


def read_photo(path: Path) -> Photo:
    with _opened(path) as image, path.open("rb") as stream:
        if image.mode != "P" and Image.getmodebase(image.mode) == "L":
            raise InputError("The image has no colour", "Give a colour photo.")
        return _decode(image, hashlib.file_digest(stream, "sha256").hexdigest()[:16])


def read_tags(path: Path) -> Tags:
    """Without decoding the pixels. A file that cannot be read has none."""
    try:
        with _opened(path) as image:
            # Pillow would decode a whole PNG in search of tags behind its pixels.
            return _tags(Image.Image.getexif(image) if image.format == "PNG" else image.getexif())
    except InputError:
        return Tags()


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    """An image within the limits, of which only the header has been read."""
    try:
        with (
            path.open("rb") as stream,
            warnings.catch_warnings(action="ignore"),
            closing(_open(stream, path.stat().st_size)) as image,
        ):
            if math.prod(image.size) > MAX_PIXELS:
                raise _too_large()
            yield image
    except InputError:
        raise
    except Image.DecompressionBombError:
        raise _too_large() from None
    except Exception as error:  # the decoders raise many types for a damaged file
        reason = "unknown format" if isinstance(error, Image.UnidentifiedImageError) else error
        raise InputError(
            f"The photo cannot be read ({reason})",
            "Copy it again, or save it as an 8- or 16-bit colour JPEG, PNG or TIFF.",
        ) from error


def _open(stream: BinaryIO, size: int) -> Image.Image:
    head = stream.read(8)
    most = _MAX_HELD_BYTES if head[:4] in _HELD_WHOLE or head[4:] in _HELD_WHOLE else MAX_BYTES
    if size > most:
        raise InputError(f"It is over {most / 1e6:g} MB, too large for a photo", "Scale it down.")
    try:
        return Image.open(stream, formats=_FORMATS)
    except Image.UnidentifiedImageError:
        if head[4:] != b"ftyp":
            raise
    from pi_heif import HeifImageFile

    stream.seek(0)
    return HeifImageFile(stream)


def _too_large() -> InputError:
    return InputError(
        f"The photo has more than {MAX_PIXELS // 10**6} megapixels", "Scale it down or crop it."
    )


def _decode(image: Image.Image, digest: str) -> Photo:
    width, height = image.size
    factor = math.ceil(math.sqrt(width * height / WORKING_PIXELS))
    size = (max(1, width // factor), max(1, height // factor))
    image.draft("RGB", size)  # a JPEG decodes straight to a half, a quarter or an eighth
    if math.prod(image.size) > _LARGE_PIXELS:
        _make_room()
    tags = _tags(image.getexif())
    space = dict(image.info) if image.mode != "CMYK" else {}
    small = _resized(image, size)
    ImageOps.exif_transpose(small, in_place=True)
    if small.size != size:
        width, height = height, width
    opaque = np.asarray(small.getchannel("A")) > 127 if small.mode == "RGBA" else None
    rgb = in_srgb(small if opaque is None else small.convert("RGB"), space)
    if opaque is not None:
        rgb[~opaque] = 255
    return Photo(rgb, opaque, (width, height), digest, tags)


def _make_room() -> None:
    """A large image gets memory of its own, on top of what glibc kept from the photo before."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


def _resized(image: Image.Image, size: tuple[int, int]) -> Image.Image:
    def shrunk(part: Image.Image) -> Image.Image:
        return part if part.size == size else part.resize(size, Image.Resampling.BOX, None, 1)

    image.load()
    if image.mode not in ("RGB", "RGBA"):
        image = image.convert("RGBA" if "transparency" in image.info else "RGB")
    if image.mode == "RGB":
        return shrunk(image)
    # Band by band: Pillow would copy the whole image to weigh it by its alpha.
    small = Image.merge("RGBA", [shrunk(image.getchannel(band)) for band in "RGBA"])
    small.info = image.info
    return small


def _tags(exif: Image.Exif) -> Tags:
    """What the tags say. One that is missing or garbled costs only its own fact."""
    tags = {**exif, **exif.get_ifd(ExifTags.IFD.Exif)}
    gps = exif.get_ifd(ExifTags.IFD.GPSInfo)

    def text(tag: int) -> str:
        return str(tags.get(tag, "")).strip("\0 ")

    def degrees(tag: int, negative: str, limit: int) -> float:
        angle = sum(float(part) / 60**power for power, part in enumerate(gps[tag]))
        if not 0 < angle <= limit:
            raise ValueError
        return -angle if gps[tag - 1].startswith(negative) else angle

    facts: dict[str, Any] = {"camera": text(_TAG.BodySerialNumber) or text(_TAG.Model)}
    facts["manual"] = tags.get(_TAG.ExposureMode) == tags.get(_TAG.WhiteBalance) == _MANUAL
    with suppress(*_BAD_TAG):
        zone = text(_TAG.OffsetTimeOriginal).strip(": ")
        layout = "%Y:%m:%d %H:%M:%S" + ("%z" if zone else "")
        taken = datetime.strptime(text(_TAG.DateTimeOriginal) + zone, layout)
        facts["time"] = taken.isoformat() if taken.year > 2000 else None
    with suppress(*_BAD_TAG):
        light = float(tags[_TAG.ExposureTime]) * float(tags.get(_TAG.ISOSpeedRatings, 100))
        if light > 0:
            facts["exposure"] = light / max(1.0, float(tags.get(_TAG.FNumber, 1))) ** 2
    with suppress(*_BAD_TAG):
        facts |= {
            "latitude": degrees(_GPS.GPSLatitude, "S", 90),
            "longitude": degrees(_GPS.GPSLongitude, "W", 180),
        }
    return Tags(**facts)
