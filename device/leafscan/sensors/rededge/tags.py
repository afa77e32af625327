"""One band file's tags, read by name and checked once."""

import logging
import math
import re
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import tifffile

from leafscan.errors import InputError

MAX_PIXELS = 16_000_000  # the RedEdge-P's panchromatic band has 5 million
XMP, EXIF, GPS, BLACK_LEVEL, MAKE, MODEL, FIRMWARE = 700, 34665, 34853, 50714, 271, 272, 305
_COPY_AGAIN = "Copy it from the camera's card again, unedited."

# What tifffile logs about a damaged file, the InputError below says in the user's words.
logging.getLogger("tifffile").addHandler(logging.NullHandler())


@dataclass(frozen=True)
class Lens:
    size: tuple[int, int]  # width, height
    focal_px: float
    centre_px: tuple[float, ...]
    distortion: tuple[float, ...]  # k1, k2, k3, p1, p2
    rotation_deg: tuple[float, ...] | None  # against the green lens; firmware 2.x has none


@dataclass(frozen=True)
class Vignette:
    """Radial about `centre`, or else two-dimensional with a pair of `exponents` a term."""

    coefficients: tuple[float, ...]
    centre: tuple[float, ...] = ()
    exponents: tuple[float, ...] = ()


@dataclass(frozen=True)
class BandFile:
    path: Path
    capture_id: str
    model: str
    serial: str
    firmware: tuple[int, ...]
    rig_index: int  # from 0, in file order
    wavelength_nm: float
    clock: datetime | None  # starts from 1970 at each power-up until there is a GPS fix
    position: tuple[float, float, float | None] | None  # latitude, longitude, altitude in m
    exposure_s: float
    gain: float
    black_level: float
    radiometric: tuple[float, ...]  # a1, a2, a3
    vignette: Vignette
    lens: Lens
    panel_albedo: float | None
    light_sensor: dict[str, float]  # the DLS's numbers, by tag name
    simulated: bool
    pixels_at: int = 0  # their offset in the file, where they lie as the camera writes them

    @property
    def time(self) -> datetime | None:
        return self.clock if self.clock and self.clock.year >= 2014 else None

    def pixels(self) -> np.ndarray:
        try:
            if self.pixels_at:
                count = self.lens.size[0] * self.lens.size[1]
                raw = np.fromfile(self.path, "<u2", count, offset=self.pixels_at)
                raw = raw.reshape(self.lens.size[::-1])
            else:
                raw = tifffile.imread(self.path, key=0)
        except Exception as error:  # a damaged TIFF raises nearly anything
            raise InputError(f"{self.path} is cut short or damaged", _COPY_AGAIN) from error
        # No exposure reads 0, far below the black level: such a row was never written.
        if raw.shape != self.lens.size[::-1] or not raw[:, ::64].any(axis=1).all():
            raise InputError(f"{self.path} is only partly copied", _COPY_AGAIN)
        return raw


def parse_xmp(packet: bytes) -> dict[str, str]:
    """Values by tag name, less the namespace. A list's items are joined by commas."""
    values = {}
    for description in ElementTree.fromstring(packet.rstrip(b"\0")).iterfind(".//{*}Description"):
        texts = {tag.tag: ",".join(filter(str.strip, tag.itertext())) for tag in description}
        for name, text in (description.attrib | texts).items():
            values[name.rpartition("}")[2]] = text.strip()
    return values


def is_band_file(path: Path) -> bool:
    """Whether a TIFF is one band of a multispectral camera, supported or not."""
    try:
        with tifffile.TiffFile(path) as tiff:
            packet = tiff.pages.first.tags.valueof(XMP, b"")
            return b"CentralWavelength" in packet or b"BandName" in packet
    except Exception:  # whichever reader gets the file will name the damage
        return False


def read_band(path: Path) -> BandFile:
    try:
        with tifffile.TiffFile(path) as tiff:
            page = tiff.pages.first
            codes = (XMP, EXIF, GPS, BLACK_LEVEL, MAKE, MODEL, FIRMWARE)
            tags = {code: page.tags.valueof(code) for code in codes}
            size, kind = (page.imagewidth, page.imagelength), (page.dtype, page.samplesperpixel)
            plain = page.is_final and tiff.byteorder == "<"
            pixels_at = page.dataoffsets[0] if plain else 0
            if BLACK_LEVEL in page.tags and page.tags[BLACK_LEVEL].dtype == 5:
                tags[BLACK_LEVEL] = _fractions(tags[BLACK_LEVEL])
        xmp = parse_xmp(tags[XMP]) if tags[XMP] else {}
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}", _COPY_AGAIN) from error
    except Exception as error:  # a damaged TIFF raises nearly anything
        raise InputError(f"{path} is cut short or damaged", _COPY_AGAIN) from error
    if tags[MAKE] and tags[MAKE] != "MicaSense" and "RadiometricCalibration" not in xmp:
        raise InputError(
            f"{path} is from a {tags[MAKE]} {tags[MODEL]}, which is not supported",
            "Use a MicaSense RedEdge 3, M, MX, MX Dual or P.",
        )
    if size[0] * size[1] > MAX_PIXELS or min(size) < 64 or kind != (np.uint16, 1):
        raise InputError(
            f"{path} is not a 16-bit band of at most {MAX_PIXELS:,} pixels",
            "Set the camera to save 16-bit TIFF, and use its files unedited.",
        )
    try:
        return replace(_band_file(path, size, tags, xmp), pixels_at=pixels_at)
    except KeyError as error:
        raise InputError(f"{path} lacks the camera's {error.args[0]} tag", _COPY_AGAIN) from error
    except (ValueError, TypeError, IndexError, ArithmeticError) as error:
        raise InputError(f"{path} has a damaged tag: {error}", _COPY_AGAIN) from error


def _fractions(pairs: Any) -> list[float]:
    return [top / bottom for top, bottom in zip(pairs[::2], pairs[1::2], strict=True)]


def _band_file(
    path: Path, size: tuple[int, int], tags: dict[int, Any], xmp: dict[str, str]
) -> BandFile:
    def numbers(name: str, count: int | None = None) -> tuple[float, ...]:
        values = tuple(_number(text) for text in xmp[name].split(","))
        if count not in (None, len(values)) or not all(map(math.isfinite, values)):
            raise ValueError(f"{name} is {xmp[name][:60]!r}")
        return values

    def positive(name: str, value: float) -> float:
        if not value > 0:
            raise ValueError(f"{name} is {value}")
        return value

    exif = dict(tags[EXIF] or {})
    radiometric = numbers("RadiometricCalibration", 3)
    px_per_mm = _fractions(exif["FocalPlaneXResolution"])[0]
    focal = positive("PerspectiveFocalLength", numbers("PerspectiveFocalLength", 1)[0])
    exposure_s = positive("ExposureTime", _fractions(exif["ExposureTime"])[0])
    if tags[BLACK_LEVEL] is None:
        raise KeyError("BlackLevel")
    if "VignettingPolynomial2D" in xmp and "VignettingCenter" not in xmp:
        terms = numbers("VignettingPolynomial2D")
        vignette = Vignette(terms, exponents=numbers("VignettingPolynomial2DName", 2 * len(terms)))
    else:
        vignette = Vignette(numbers("VignettingPolynomial"), numbers("VignettingCenter", 2))
    sensed = {name: _number(xmp[name]) for name in _LIGHT_SENSOR_TAGS if name in xmp}
    albedo = _number(xmp.get("Albedo", ""))
    if not re.fullmatch(r"[\w-]{1,64}", xmp["CaptureId"], re.ASCII):
        raise ValueError(f"CaptureId is {xmp['CaptureId'][:60]!r}")
    return BandFile(
        path=path,
        capture_id=xmp["CaptureId"],
        model=str(tags[MODEL]),
        serial=str(exif.get("BodySerialNumber", "")),
        firmware=tuple(map(int, re.findall(r"\d+", str(tags[FIRMWARE]))[:3])),
        rig_index=int(numbers("RigCameraIndex", 1)[0]),
        wavelength_nm=numbers("CentralWavelength", 1)[0],
        clock=_clock(exif),
        position=_position(dict(tags[GPS] or {})),
        # Old firmware writes 1/6329 s for an exposure of 274 µs.
        exposure_s=0.000274 if abs(exposure_s - 1 / 6329) < 1e-6 else exposure_s,
        gain=positive("ISOSpeed", exif["ISOSpeed"]) / 100,
        black_level=float(np.mean(tags[BLACK_LEVEL])),
        radiometric=(positive("RadiometricCalibration", radiometric[0]), *radiometric[1:]),
        vignette=vignette,
        lens=Lens(
            size=size,
            # Firmware 2.x gives pixels, and no unit.
            focal_px=focal * px_per_mm if focal < 100 else focal,
            centre_px=tuple(mm * px_per_mm for mm in numbers("PrincipalPoint", 2)),
            distortion=numbers("PerspectiveDistortion", 5),
            rotation_deg=numbers("RigRelatives", 3) if "RigRelatives" in xmp else None,
        ),
        panel_albedo=albedo if 0 < albedo <= 1 else None,
        light_sensor={name: value for name, value in sensed.items() if math.isfinite(value)},
        simulated="Simulated" in xmp,
    )


_LIGHT_SENSOR_TAGS = (
    *("SpectralIrradiance", "HorizontalIrradiance", "DirectIrradiance", "ScatteredIrradiance"),
    *("IrradianceScaleToSIUnits", "Yaw", "Pitch", "Roll"),
)


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


def _clock(exif: dict[str, Any]) -> datetime | None:
    try:
        time = datetime.fromisoformat(exif["DateTimeOriginal"].replace(":", "-", 2))
        sign, digits = re.findall(r"(-?)(\d*)", str(exif.get("SubsecTime", "")))[0]
        return time.replace(tzinfo=UTC) + timedelta(seconds=float(f"{sign}0.{digits}"))
    except (KeyError, ValueError, AttributeError, OverflowError):
        return None


def _position(gps: dict[str, Any]) -> tuple[float, float, float | None] | None:
    try:
        latitude, longitude = (
            float(np.dot(_fractions(gps[name]), (1, 1 / 60, 1 / 3600)))
            * (-1 if gps[f"{name}Ref"] in ("S", "W") else 1)
            for name in ("GPSLatitude", "GPSLongitude")
        )
        altitude = _fractions(gps["GPSAltitude"])[0] if "GPSAltitude" in gps else None
    except (KeyError, ValueError, TypeError, ZeroDivisionError):
        return None
    if altitude is not None and gps.get("GPSAltitudeRef") == 1:
        altitude = -altitude
    has_fix = (latitude or longitude) and abs(latitude) <= 90 and abs(longitude) <= 180
    return (round(latitude, 8), round(longitude, 8), altitude) if has_fix else None
