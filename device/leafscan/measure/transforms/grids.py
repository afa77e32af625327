"""Moving spectra from one wavelength grid to another."""

import numpy as np
from numpy.typing import ArrayLike

from leafscan.errors import InputError

EDGE_NM = 2.5  # how far short of a range a spectrum may stop: its last sample is held
GAP_NM = 25.0  # a wider gap between samples is a hole, such as a water band that was cut out


def covered(wavelengths: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Which targets lie at a sample, or between two that are close enough to interpolate."""
    padded = np.concatenate([[-np.inf], wavelengths, [np.inf]])
    after = np.searchsorted(padded, targets)
    below, above = targets - padded[after - 1], padded[after] - targets
    return (np.minimum(below, above) <= EDGE_NM) | (below + above <= GAP_NM)


def resample(wavelengths: ArrayLike, spectra: np.ndarray, targets: ArrayLike) -> np.ndarray:
    """Linear interpolation at `targets`. A range that the spectra lack is refused by name."""
    grid, wanted = np.asarray(wavelengths, dtype=float), np.asarray(targets, dtype=float)
    lacking = np.flatnonzero(~covered(grid, wanted))
    if lacking.size:
        runs = np.split(wanted[lacking], np.flatnonzero(np.diff(lacking) > 1) + 1)
        raise InputError(
            f"The spectrum ({span(grid)}) does not cover {', '.join(map(span, runs[:4]))} "
            f"of the range that is needed ({span(wanted)})",
            "Use spectra that cover it, or a model trained on this range.",
        )
    position = np.interp(wanted, grid, np.arange(grid.size))
    # A target at a sample reads that sample alone, so an empty neighbour does not empty it.
    left, right = np.floor(position).astype(int), np.ceil(position).astype(int)
    lower = spectra[..., left]
    return lower + (spectra[..., right] - lower) * (position - left)


def span(wavelengths: np.ndarray) -> str:
    return f"{wavelengths[0]:g} to {wavelengths[-1]:g} nm" if wavelengths.size else "empty"
