"""Reading a JPEG, PNG or TIFF: upright, as 8-bit sRGB, at no more pixels than a leaf needs."""

import ctypes
import hashlib
import io
import math
import sys
import warnings
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
from PIL import ExifTags, Image, ImageOps

from leafscan.errors import InputError

MAX_PIXELS = 160_000_000
WORKING_PIXELS = 1_400_000
_LARGE_PIXELS = 8_000_000
_TAG, _GPS = ExifTags.Base, ExifTags.GPS
_BAD_TAG = (ArithmeticError, LookupError, TypeError, ValueError)


@dataclass(frozen=True)
class Photo:
    rgb: np.ndarray  # (rows, columns, 3) uint8, white where the file is transparent
    opaque: np.ndarray | None  # bool, where the file has transparency
    full_size: tuple[int, int]  # upright width and height
    digest: str
    camera: str = ""
    time: str | None = None
    exposure: float | None = None  # time x ISO / f-number squared
    latitude: float | None = None
    longitude: float | None = None

    @property
    def pixel_size(self) -> float:
        """How many of the file's pixels lie along one of `rgb`."""
        return math.sqrt(math.prod(self.full_size) / math.prod(self.rgb.shape[:2]))


def read_photo(path: Path) -> Photo:
    try:
        with path.open("rb") as stream, warnings.catch_warnings(action="ignore"):
            digest = hashlib.file_digest(stream, "sha256").hexdigest()[:16]
            with closing(Image.open(stream, formats=("JPEG", "PNG", "TIFF"))) as image:
                return _decode(image, digest)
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


def _too_large() -> InputError:
    return InputError(
        f"The photo has more than {MAX_PIXELS // 10**6} megapixels", "Scale it down or crop it."
    )


def _decode(image: Image.Image, digest: str) -> Photo:
    width, height = image.size
    if width * height > MAX_PIXELS:
        raise _too_large()
    if image.mode != "P" and Image.getmodebase(image.mode) == "L":
        raise InputError("The image has no colour", "Give a colour photo.")
    factor = math.ceil(math.sqrt(width * height / WORKING_PIXELS))
    size = (max(1, width // factor), max(1, height // factor))
    image.draft("RGB", size)  # a JPEG decodes straight to a half, a quarter or an eighth
    if math.prod(image.size) > _LARGE_PIXELS:
        _make_room()
    facts = _facts(image.getexif())
    profile = image.info.get("icc_profile") if image.mode != "CMYK" else None
    small = _resized(image, size)
    ImageOps.exif_transpose(small, in_place=True)
    if small.size != size:
        width, height = height, width
    opaque = np.asarray(small.getchannel("A")) > 127 if small.mode == "RGBA" else None
    rgb = np.array(_in_srgb(small if opaque is None else small.convert("RGB"), profile))
    if opaque is not None:
        rgb[~opaque] = 255
    return Photo(rgb, opaque, (width, height), digest, **facts)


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


def _in_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    """Phones save Display P3 and many cameras Adobe RGB, in which the same leaf reads duller."""
    if profile and b"sRGB" not in profile:
        from PIL import ImageCms

        with suppress(ImageCms.PyCMSError):
            srgb = ImageCms.createProfile("sRGB")
            return ImageCms.profileToProfile(image, io.BytesIO(profile), srgb) or image
    return image


def _facts(exif: Image.Exif) -> dict[str, Any]:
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
    return facts
