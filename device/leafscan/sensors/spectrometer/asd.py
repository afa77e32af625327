"""ASD's binary files, versions 1 to 8: a header, the target's counts, then the reference's."""

import struct
from datetime import datetime

import numpy as np

from leafscan.errors import InputError
from leafscan.sensors.spectrometer.spectrum import (
    COPY_AGAIN,
    TAKE_A_REFERENCE,
    Spectrum,
    as_fraction,
    over_reference,
    without_overlaps,
)

_HEADER_BYTES = 484
VERSIONS = (b"ASD", b"asd", *(b"as%d" % version for version in range(2, 9)))
_FORMATS = {0: "<f4", 1: "<i4", 2: "<f8"}
_REFLECTANCE = 1
_CONVERTIBLE = {0: "raw counts", 2: "radiance", 3: "values without a unit", 4: "irradiance"}
_REFERENCE_HEADER = struct.Struct("<H16xH")  # was one taken, two times, its description's length


def parse_asd(content: bytes) -> Spectrum:
    if content[:3] not in VERSIONS or len(content) < _HEADER_BYTES:
        raise InputError(
            "It is not an ASD file of version 1 to 8",
            "Give a text export to `leafscan predict` as a table, one spectrum a row.",
        )
    kind, first_nm, step_nm, number_format, channels = struct.unpack_from(
        "<B4xffB4xH", content, 186
    )
    if kind != _REFLECTANCE and kind not in _CONVERTIBLE:
        raise InputError(f"It holds transmittance or the like (type {kind})", TAKE_A_REFERENCE)
    if number_format not in _FORMATS or not 0 < step_nm < 100:
        raise InputError("Its header is damaged", COPY_AGAIN)
    dtype = np.dtype(_FORMATS[number_format])

    def block(offset: int) -> np.ndarray:
        with np.errstate(invalid="ignore"):
            return np.frombuffer(content, dtype, channels, offset).astype(float)

    end = _HEADER_BYTES + channels * dtype.itemsize
    try:
        target, reference, taken = block(_HEADER_BYTES), None, False
        if content[:3] != b"ASD" and (len(content) > end or content[:3] != b"asd"):
            taken, description = _REFERENCE_HEADER.unpack_from(content, end)
            reference = block(end + _REFERENCE_HEADER.size + description)
    except (ValueError, struct.error) as error:
        raise InputError(f"It ends before its {channels} channels do", COPY_AGAIN) from error

    notes = []
    if kind == _REFLECTANCE:
        reflectance = (
            as_fraction(target) if reference is None else over_reference(target, reference)
        )
    elif taken and reference is not None:
        reflectance = over_reference(target, reference)
        notes.append(f"It holds {_CONVERTIBLE[kind]}, so it was divided by its white reference.")
    else:
        raise InputError(f"It holds {_CONVERTIBLE[kind]} and no white reference", TAKE_A_REFERENCE)
    return Spectrum(
        *without_overlaps(np.round(first_nm + step_nm * np.arange(channels), 3), reflectance),
        serial=str(struct.unpack_from("<H", content, 400)[0]),
        time=_time(content),
        saturated=bool(content[422] & 0b111),  # one bit a detector
        notes=tuple(notes),
    )


def _time(content: bytes) -> datetime | None:
    second, minute, hour, day, month, year = struct.unpack_from("<6h", content, 160)
    try:
        return datetime(year + 1900 if year < 1900 else year, month + 1, day, hour, minute, second)
    except ValueError:
        return None
