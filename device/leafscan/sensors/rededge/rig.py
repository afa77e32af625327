"""A rig's baselines and rotations, estimated from the capture where they are not known.

Tiles of the reference band are looked for in the other bands. Whatever its depth, a tile's shifts
in all bands lie on one line, whose direction is the baselines.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from leafscan.sensors.rededge.edges import peak
from leafscan.sensors.rededge.warp import Warp

TILES = 8  # across the frame
LEAST_MATCH = 0.2
TOLERANCE = 1.5  # grid pixels from the line


@dataclass(frozen=True)
class Tiles:
    centres: np.ndarray  # (tiles, 2), in grid pixels like the shifts
    shifts: np.ndarray  # (tiles, bands, 2)
    weights: np.ndarray  # (tiles, bands); 0 where there was no match


def match_tiles(fields: Sequence[np.ndarray], reference: int, reach: int, scale: int) -> Tiles:
    """Search within `reach` pixels, in fields whose pixel is `scale` grid pixels."""
    rows, columns, _ = fields[0].shape
    side = columns // TILES
    padded = [np.pad(field[..., :2], ((reach, reach), (reach, reach), (0, 0))) for field in fields]
    corners = np.mgrid[: columns - side + 1 : side, : rows - side + 1 : side].reshape(2, -1).T
    shifts = np.zeros((len(corners), len(fields), 2))
    weights = np.zeros(shifts.shape[:2])
    for tile, (x, y) in enumerate(corners):
        pattern = np.ascontiguousarray(fields[reference][y : y + side, x : x + side, :2])
        energy = float((pattern**2).sum())
        if energy < 0.005 * side**2:
            continue
        for band, image in enumerate(padded):
            if band != reference:
                window = image[y : y + side + 2 * reach, x : x + side + 2 * reach]
                score = cv2.matchTemplate(window, pattern, cv2.TM_CCORR) / energy
                shifts[tile, band] = scale * peak(score)
                weights[tile, band] = min(score.max(), 1) * (score.max() > LEAST_MATCH)
    return Tiles(scale * (corners + (side - 1) / 2), shifts, weights)


def depth_line(tiles: Tiles) -> tuple[Tiles, np.ndarray]:
    """Try the line through each two tiles. Returns those on the best, and their parallax."""
    shifts, found = tiles.shifts, tiles.weights > 0
    first, second = np.triu_indices(len(shifts))
    direction = shifts[second] - shifts[first]
    # Tiles at one depth give no direction, except that far things are not shifted at all.
    level = np.linalg.norm(direction, axis=2).max(axis=1) < 2 * TOLERANCE
    direction[level] = shifts[first[level]]
    direction /= np.linalg.norm(direction, axis=2).max(axis=1)[:, None, None] + 1e-9
    direction *= np.where((direction * shifts[first]).sum(axis=(1, 2)) < 0, -1, 1)[:, None, None]
    offset = (shifts - shifts[first, None]) * found[..., None]
    along = np.einsum("ltbc,lbc->lt", offset, direction)
    along /= np.einsum("tb,lb->lt", found, (direction**2).sum(axis=2)) + 1e-9
    miss = np.linalg.norm(offset - along[..., None, None] * direction[:, None], axis=3)
    fit = tiles.weights * np.maximum(1 - (miss / TOLERANCE) ** 2, 0)
    # Any one band's shift lies on the line at some depth: it takes most bands to be evidence.
    fit *= (fit > 0).sum(axis=2, keepdims=True) >= shifts.shape[1] / 2
    best = int(fit.sum(axis=(1, 2)).argmax())
    origin = np.linalg.norm(shifts[first[best]], axis=1).max()
    return Tiles(tiles.centres, shifts, fit[best]), along[best] + origin


def fit_rig(tiles: Tiles, parallax: np.ndarray, warp: Warp, bands: Sequence[int]) -> Warp:
    """Add to the warp of those bands what explains their tiles' shifts, ignoring false matches."""
    design = np.c_[tiles.centres, np.ones(len(parallax)), parallax]
    # Rotations are small; and with no depth in view, a shift may as well be a baseline.
    prior = np.diag([1000, 1000, 1e-3, 1e-3])
    baselines, drift = warp.baselines.copy(), warp.drift.copy()
    for band in bands:
        weights = tiles.weights[:, band]
        for spread in (2, 1, 0.5, 0.3, 0.3):
            weighted = design.T * weights
            terms = np.linalg.solve(weighted @ design + prior, weighted @ tiles.shifts[:, band])
            miss = np.linalg.norm(design @ terms - tiles.shifts[:, band], axis=1)
            weights = tiles.weights[:, band] / (1 + (miss / spread) ** 2) ** 2
        drift[band] += terms[:3].T
        baselines[band] += terms[3]
    return Warp(baselines, drift, warp.reference)
