"""What reflectance alone says of a row: is it a leaf, and does it lie on something bright?

A kernel model scores a grey card as a middling leaf, so these checks come before any model.
"""

import numpy as np

from leafscan.measure.bands import REDEDGE, is_spectrum, nearest_band
from leafscan.measure.indices import FiveBands
from leafscan.predict.inputs import BRIGHTEST_FRACTION, Measured

# A leaf on black reflects up to about 0.62 at 842 nm. White paper sends what passes through the
# leaf back again, which makes that 0.73 or more.
BRIGHTEST_LEAF = 0.68
USUAL_SHARE = 0.1  # where more training rows than this fail a check, it does not suit the model
NOISY_FROM_NM = 1300  # in sunlight, the air's water bands beyond this hold any value
_SPECTRUM_REACH_NM = 45.0  # a spectrum of 500 to 800 nm still shows blue and near infrared


def check_leaves(measured: Measured) -> tuple[np.ndarray, np.ndarray]:
    """For each row, whether it is not a leaf, and whether it is too bright for one on black."""
    no_leaf, bright = np.zeros((2, len(measured.reflectance)), dtype=bool)
    for rows, grid, reflectance in measured.by_grid():
        if grid.size < 3:
            continue
        clear = (grid < NOISY_FROM_NM) | (grid[0] > 700)
        low, high = np.quantile(reflectance[:, clear], [0.02, 0.98], axis=1)
        flat = high - low < 0.1 * high
        no_leaf[rows] = flat | (high < 0.02) | (high > BRIGHTEST_FRACTION) | (low < -0.05)
        bands = FiveBands(*(_at(grid, reflectance, band.centre_nm) for band in REDEDGE))
        no_leaf[rows] |= np.isfinite(bands).all(axis=0) & ~has_leaf_pigments(bands)
        bright[rows] = bands.n > BRIGHTEST_LEAF
    return no_leaf, bright


def has_leaf_pigments(x: FiveBands) -> np.ndarray:
    """Pigments absorb in steps, whereas a card is flat and soil climbs steadily.

    Steps are shares of the rise from the darkest band to near infrared, which neither tilt nor
    gloss changes. Soil has about 0.13 of its rise at the red edge, and 0.2 to 0.5 below green.
    """
    floor = np.minimum(x.b, x.r)
    with np.errstate(divide="ignore", invalid="ignore"):
        rise = x.n - floor
        depth = rise / x.n
        green, edge = (x.g - floor) / rise, (x.e - floor) / rise
        chlorophyll = (x.e - x.r > 0.24 * rise) | (x.n > 2.6 * x.r)
    carotenoids = (depth > 0.45) & (green + 0.6 * depth > 0.9)
    anthocyanins = (depth > 0.72) & (green < 0.12) & (edge > 0.65)
    in_order = x.e < 1.15 * x.n  # else the red edge and near infrared have been swapped
    return (x.n > 0.08) & (depth > 0.2) & in_order & (chlorophyll | carotenoids | anthocyanins)


def _at(grid: np.ndarray, reflectance: np.ndarray, wavelength: float) -> np.ndarray:
    gaps = np.abs(grid - wavelength)
    if is_spectrum(grid.tolist()) and gaps.min() <= _SPECTRUM_REACH_NM:
        return reflectance[:, gaps <= gaps.min() + 5].mean(axis=1)
    band = nearest_band(grid.tolist(), wavelength)
    return np.full(len(reflectance), np.nan) if band is None else reflectance[:, band]
