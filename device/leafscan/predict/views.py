"""Combining the rows of one plant or plot, the same way in training and in prediction."""

from collections.abc import Sequence

import numpy as np


def view_weights(photos: Sequence[str], areas: np.ndarray) -> np.ndarray:
    """Each photo counts once, and its regions share that by their area."""
    _, photo = np.unique(photos, return_inverse=True)
    areas = np.where(areas > 0, areas, 1.0)
    return areas / np.bincount(photo, areas)[photo]


def combine(values: np.ndarray, into: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Weighted means of the rows of `values`, by their numbers in `into`. Blanks do not count."""
    filled = np.isfinite(values)
    sums, shares = np.zeros((2, into.max(initial=-1) + 1, values.shape[1]))
    np.add.at(sums, into, np.where(filled, values, 0) * weights[:, None])
    np.add.at(shares, into, filled * weights[:, None])
    with np.errstate(invalid="ignore"):
        return sums / shares
