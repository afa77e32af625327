"""Band names, the bands of known cameras, and resampling a spectrum to them."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from leafscan.errors import InputError

MATCH_NM = 5.0
_HEADER = re.compile(r"[rx]?[ _]?(\d{3,4}(?:[.,]\d+)?)[ _]?(?:nm)?", re.IGNORECASE)


class Band(NamedTuple):
    centre_nm: float
    fwhm_nm: float


REDEDGE = (Band(475, 32), Band(560, 27), Band(668, 14), Band(717, 12), Band(842, 57))
_REDEDGE_BLUE = (Band(444, 28), Band(531, 14), Band(650, 16), Band(705, 10), Band(740, 18))
SENSORS = {
    "rededge": REDEDGE,
    "rededge-mx": REDEDGE,
    "rededge-p": REDEDGE,
    "rededge-mx-dual": tuple(sorted(REDEDGE + _REDEDGE_BLUE)),
}


@lru_cache(maxsize=20_000)
def band_name(wavelength_nm: float) -> str:
    return f"r{wavelength_nm:g}"


@lru_cache(maxsize=20_000)
def wavelength_of(column: str) -> float | None:
    """The wavelength in a header such as `550`, `550.5`, `550 nm`, `r550` or `X550`."""
    match = _HEADER.fullmatch(column.strip())
    wavelength = float(match[1].replace(",", ".")) if match else 0.0
    return wavelength if 250 <= wavelength <= 2600 else None


def nearest_band(wavelengths: Sequence[float], wanted_nm: float) -> int | None:
    """The index of the band that matches, within 5 nm."""
    gaps = [abs(wavelength - wanted_nm) for wavelength in wavelengths]
    return gaps.index(min(gaps)) if gaps and min(gaps) <= MATCH_NM else None


def is_spectrum(wavelengths: Sequence[float]) -> bool:
    """Whether these are a spectrometer's samples rather than a camera's few bands."""
    return len(wavelengths) >= 20


def response_matrix(wavelengths: Sequence[float], bands: Sequence[Band]) -> np.ndarray:
    """(samples, bands) Gaussian weights: `spectra @ matrix` is what those bands would read."""
    grid = np.asarray(wavelengths, dtype=float)
    matrix = np.zeros((grid.size, len(bands)))
    for index, (centre, fwhm) in enumerate(bands):
        offset = (grid - centre) / fwhm
        near = np.abs(offset) <= 1.5
        if grid.min() > centre - fwhm / 2 or grid.max() < centre + fwhm / 2 or not near.any():
            raise InputError(
                f"The spectrum ({grid.min():g} to {grid.max():g} nm) does not cover the band "
                f"{band_name(centre)} ({centre - fwhm / 2:g} to {centre + fwhm / 2:g} nm)",
                "Use spectra that cover it, or a model trained on this range.",
            )
        weights = np.exp(-4 * np.log(2) * offset**2) * np.abs(np.gradient(grid)) * near
        matrix[:, index] = weights / weights.sum()
    return matrix
