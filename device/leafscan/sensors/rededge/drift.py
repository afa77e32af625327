"""The shift of a whole band, from a rig that has aged or a camera that was moving."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from leafscan.sensors.rededge.edges import edge_vectors, peak
from leafscan.sensors.rededge.warp import Warp

LEAST_MATCH = 0.1  # a band that shares no more with the others has no shift to find


def correct_drift(
    fields: Sequence[np.ndarray], warp: Warp, parallax: np.ndarray, reach: int
) -> tuple[Warp, np.ndarray, np.ndarray]:
    """Shift each band, by up to `reach` grid pixels, onto the others.

    Returns the new warp and parallax, and each band's correlation with the others, which is NaN
    for a band with too few edges to tell. It is found anew for every capture, so that a result
    never depends on what was scanned before.
    """
    vectors = [edge_vectors(field).ravel() for field in warp.apply(fields, parallax)]
    total, row = sum(vectors[1:], vectors[0]), 2 * parallax.shape[1]
    steps = np.arange(-reach, reach + 1)
    starts = (reach + 1) * row + steps[:, None] * row + 2 * steps
    shifts, matches, energies = [], [], []
    inner = slice((reach + 1) * row, -(reach + 1) * row)
    for own in vectors:
        others = (total - own)[inner]
        # Edges that the others agree on count most, so that a large blank ground does not.
        weight = others * others
        others *= weight
        score = np.array([others @ own[start : start + others.size] for start in starts.flat])
        energies.append((own[inner] * weight) @ own[inner])
        matches.append(score.max() / np.sqrt(energies[-1] * (weight @ weight) + 1e-9))
        shifts.append(peak(score.reshape(starts.shape)) * (matches[-1] > LEAST_MATCH))
    # The others move too, so each band goes only part of the way.
    shift = np.array(shifts) * (1 - 1 / len(fields))
    shift -= shift[warp.reference]
    # A shift along the baselines is a change of depth, and is booked as one.
    deeper = float((shift * warp.baselines).sum() / (warp.baselines**2).sum())
    drift = warp.drift.copy()
    drift[..., 2] += shift - deeper * warp.baselines
    telling = np.array(energies) > 0.3 * np.median(energies)
    return replace(warp, drift=drift), parallax + deeper, np.where(telling, matches, np.nan)
