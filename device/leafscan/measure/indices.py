"""Vegetation and colour indices: the one table of formulas, for the device and for training."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from leafscan.measure.bands import REDEDGE, nearest_band


class FiveBands(NamedTuple):
    """Reflectance in blue, green, red, red edge and near infrared."""

    b: np.ndarray
    g: np.ndarray
    r: np.ndarray
    e: np.ndarray
    n: np.ndarray


def _contrast(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return (a - b) / (a + b)


def _over_floor(band: np.ndarray, x: FiveBands) -> np.ndarray:
    """A band against near infrared, less the darkest band: free of tilt, shade and gloss."""
    floor = np.minimum(x.b, x.r)
    return (band - floor) / (x.n - floor)


INDICES: dict[str, Callable[[FiveBands], np.ndarray]] = {
    "ndvi": lambda x: _contrast(x.n, x.r),
    "ndre": lambda x: _contrast(x.n, x.e),
    "gndvi": lambda x: _contrast(x.n, x.g),
    "ci_green": lambda x: x.n / x.g - 1,
    "ci_rededge": lambda x: x.n / x.e - 1,
    "sr": lambda x: x.n / x.r,
    "savi": lambda x: 1.5 * (x.n - x.r) / (x.n + x.r + 0.5),
    "osavi": lambda x: (x.n - x.r) / (x.n + x.r + 0.16),
    "evi": lambda x: 2.5 * (x.n - x.r) / (x.n + 6 * x.r - 7.5 * x.b + 1),
    "mcari": lambda x: (x.e - x.r - 0.2 * (x.e - x.g)) * x.e / x.r,
    "tcari": lambda x: 3 * (x.e - x.r - 0.2 * (x.e - x.g) * x.e / x.r),
    "mtci": lambda x: (x.n - x.e) / (x.e - x.r),
    "psri": lambda x: (x.r - x.b) / x.n,
    "ari": lambda x: 1 / x.g - 1 / x.e,
    "exg": lambda x: (2 * x.g - x.r - x.b) / (x.r + x.g + x.b),
    "gli": lambda x: _contrast(2 * x.g, x.r + x.b),
    "ngrdi": lambda x: _contrast(x.g, x.r),
    "vari": lambda x: (x.g - x.r) / (x.g + x.r - x.b),
    "blue_ratio": lambda x: _over_floor(x.b, x),
    "green_ratio": lambda x: _over_floor(x.g, x),
    "red_ratio": lambda x: _over_floor(x.r, x),
    "edge_ratio": lambda x: _over_floor(x.e, x),
}


def five_bands(wavelengths: Sequence[float], bands: np.ndarray) -> FiveBands:
    """Pick the five from `bands`, whose first axis is the band. A missing one is NaN."""
    picks = [nearest_band(wavelengths, band.centre_nm) for band in REDEDGE]
    return FiveBands(*(np.full_like(bands[0], np.nan) if i is None else bands[i] for i in picks))


def compute_indices(bands: FiveBands, names: Iterable[str] = INDICES) -> dict[str, np.ndarray]:
    """The named indices, NaN where a denominator is zero."""
    with np.errstate(divide="ignore", invalid="ignore"):
        values = {name: INDICES[name](bands) for name in names}
    return {name: np.where(np.isfinite(value), value, np.nan) for name, value in values.items()}
