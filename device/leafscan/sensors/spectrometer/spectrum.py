"""One reading of a spectrometer, whatever file it came from."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np

from leafscan.errors import InputError

COPY_AGAIN = "Copy it from the instrument again."
TAKE_A_REFERENCE = "Take a white reference, and save the reading as reflectance."


@dataclass(frozen=True)
class Spectrum:
    wavelengths: np.ndarray  # nm, rising
    reflectance: np.ndarray  # a fraction; NaN where the reference had no light
    serial: str = ""
    time: datetime | None = None  # the instrument's clock, which knows no time zone
    latitude: float | None = None
    longitude: float | None = None
    saturated: bool = False
    notes: tuple[str, ...] = ()


def over_reference(target: np.ndarray, reference: np.ndarray) -> np.ndarray:
    with np.errstate(all="ignore"):
        return np.where(reference > 0, target / reference, np.nan)


def without_overlaps(
    wavelengths: np.ndarray, reflectance: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Keep each detector to its end, and drop what the next one repeats.

    An InGaAs array is at its worst where it starts, and a cut that does not depend on the reading
    gives every file of an instrument the same columns.
    """
    if wavelengths.size < 2 or not np.isfinite(wavelengths).all():
        raise InputError("It holds no spectrum", COPY_AGAIN)
    if wavelengths[0] > wavelengths[-1]:
        wavelengths, reflectance = wavelengths[::-1], reflectance[::-1]
    new = np.r_[True, wavelengths[1:] > np.maximum.accumulate(wavelengths)[:-1]]
    known = np.isfinite(reflectance[new])
    if not known.any():
        raise InputError("Its white reference holds no light", TAKE_A_REFERENCE)
    return wavelengths[new], np.where(known, reflectance[new], np.nan)


def as_fraction(reflectance: np.ndarray) -> np.ndarray:
    """For values that claim to be a fraction: no surface reads above 1.5 in most bands."""
    return reflectance / 100 if np.mean(reflectance > 1.5) > 0.5 else reflectance
