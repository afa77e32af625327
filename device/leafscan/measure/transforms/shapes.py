"""Transforms that bring out a spectrum's shape. SciPy loads late: five bands never need it."""

import math

import numpy as np


def savitzky_golay(
    wavelengths: np.ndarray, spectra: np.ndarray, window_nm: float, order: int, derivative: int = 0
) -> np.ndarray:
    """The value, or a derivative per nm, of a polynomial fitted around each sample.

    The fit is in wavelength, so an uneven grid is no harm. Near the ends the window stops moving.
    """
    from scipy.sparse import csr_array

    count = wavelengths.size
    spacing = float(np.median(np.diff(wavelengths)))
    half = max(int(window_nm / spacing / 2 + 1e-6), (order + 1) // 2)
    width = min(2 * half + 1, count)
    window = np.clip(np.arange(count) - half, 0, count - width)[:, None] + np.arange(width)
    unit = spacing * width
    offsets = (wavelengths[window] - wavelengths[:, None]) / unit
    fits = np.linalg.pinv(offsets[..., None] ** np.arange(order + 1))
    weights = fits[:, derivative] * math.factorial(derivative) / unit**derivative
    starts = np.arange(count + 1) * width
    matrix = csr_array((weights.ravel(), window.ravel(), starts), shape=(count, count))
    return np.ascontiguousarray((matrix @ spectra.T).T)


def remove_continuum(wavelengths: np.ndarray, spectra: np.ndarray) -> np.ndarray:
    """Each spectrum over its upper convex hull.

    The hull's slopes are the falling isotonic regression of the spectrum's, which takes one pass.
    """
    from scipy.optimize import isotonic_regression

    steps = np.diff(wavelengths)
    rises = np.column_stack([spectra[:, 0], np.diff(spectra)])
    for row in rises:
        row[1:] = isotonic_regression(row[1:] / steps, weights=steps, increasing=False).x * steps
    hull = np.cumsum(rises, axis=1)
    return np.divide(spectra, hull, out=np.ones_like(hull), where=~(hull < 1e-9))


def standard_normal_variate(spectra: np.ndarray) -> np.ndarray:
    """Each spectrum less its mean, over its sample standard deviation. A flat one gives zeros."""
    spread = spectra.std(axis=1, ddof=1, keepdims=True)
    return (spectra - spectra.mean(axis=1, keepdims=True)) / np.where(spread < 1e-12, 1, spread)
