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
    """The spectra at `targets`. A range that they lack is refused by name.

    A cubic through the four nearest samples keeps the curvature that straight lines would cut off,
    and species models read that curvature. Where the spacing jumps, a cubic would swing: there,
    and at the ends, the line is used.
    """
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
    result = spectra[..., left] * 1.0
    between = np.flatnonzero(left < right)
    nodes = np.clip(left[between, None] + np.arange(-1, 3), 0, grid.size - 1)
    gaps = np.diff(grid[nodes])
    even = gaps.max(axis=1) < 2 * gaps.min(axis=1)
    for at, picks in ((between[even], nodes[even]), (between[~even], nodes[~even, 1:3])):
        weights = _lagrange(grid[picks] - wanted[at, None]).astype(result.dtype)
        result[..., at] = sum(spectra[..., i] * w for i, w in zip(picks.T, weights.T, strict=True))
    return result


def _lagrange(offsets: np.ndarray) -> np.ndarray:
    """The weight of each node in the polynomial through all of a row's nodes, read at offset 0."""
    own = np.eye(offsets.shape[1], dtype=bool)
    others = offsets[:, None, :]
    return (np.where(own, 1, others) / np.where(own, 1, others - offsets[:, :, None])).prod(axis=2)


def span(wavelengths: np.ndarray) -> str:
    return f"{wavelengths[0]:g} to {wavelengths[-1]:g} nm" if wavelengths.size else "empty"
