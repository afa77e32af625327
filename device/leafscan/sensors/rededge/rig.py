"""A rig's baselines and rotations, estimated from the capture where they are not known.

Tiles of the reference band are looked for in the other bands. Whatever its depth, a tile's shifts
in all bands lie on one line, whose direction is the baselines.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from leafscan.sensors.rededge.edges import edge_vectors, peak
from leafscan.sensors.rededge.warp import Warp

TILES = 8  # across the frame
LEAST_MATCH = 0.2
TOLERANCE = 1.5  # grid pixels from the line


@dataclass(frozen=True)
class Tiles:
    centres: np.ndarray  # (tiles, 2), in grid pixels like the shifts
    shifts: np.ndarray  # (tiles, bands, 2)
    weights: np.ndarray  # (tiles, bands); 0 where there was no match


def match_tiles(
    fields: Sequence[np.ndarray], reference: int, bands: Sequence[int], reach: int, scale: int
) -> Tiles:
    """Search those bands within `reach` pixels, in fields whose pixel is `scale` grid pixels.

    As complex numbers, edge vectors are correlated by one transform there and one back.
    """
    rows, columns, _ = fields[0].shape
    side = columns // TILES
    size, span = cv2.getOptimalDFTSize(side + 2 * reach), 2 * reach + 1
    rim = (reach, size - side - reach)
    own, *others = (
        cv2.copyMakeBorder(edge_vectors(fields[band]), *rim, *rim, cv2.BORDER_CONSTANT)
        for band in (reference, *bands)
    )
    corners = np.mgrid[: columns - side + 1 : side, : rows - side + 1 : side].reshape(2, -1).T
    scores = np.zeros((len(corners), len(bands), span, span), np.float32)
    pattern = np.zeros((size, size, 2), np.float32)
    for tile, (x, y) in zip(scores, corners, strict=True):
        pattern[:side, :side] = own[y + reach :, x + reach :][:side, :side]
        energy = cv2.norm(pattern, cv2.NORM_L2SQR)
        if energy < 0.005 * side**2:
            continue
        spectrum = cv2.dft(pattern / (energy * size**2), nonzeroRows=side)
        for score, image in zip(tile, others, strict=True):
            window = cv2.dft(image[y : y + size, x : x + size])
            score[:] = cv2.idft(cv2.mulSpectrums(window, spectrum, 0, conjB=True))[:span, :span, 0]
    shifts = np.zeros((len(corners), len(fields), 2))
    weights = np.zeros(shifts.shape[:2])
    best = scores.max(axis=(2, 3))
    shifts[:, bands] = scale * peak(scores) * (best > 0)[..., None]
    weights[:, bands] = np.minimum(best, 1) * (best > LEAST_MATCH)
    return Tiles(scale * (corners + (side - 1) / 2), shifts, weights)


def depth_line(tiles: Tiles) -> tuple[Tiles, np.ndarray]:
    """Try the line through each two tiles. Returns those on the best, and their parallax."""
    shifts, found = tiles.shifts.astype(np.float32), tiles.weights > 0
    first, second = np.triu_indices(len(shifts))
    direction = shifts[second] - shifts[first]
    # Tiles at one depth give no direction, except that far things are not shifted at all.
    level = np.linalg.norm(direction, axis=2).max(axis=1) < 2 * TOLERANCE
    direction[level] = shifts[first[level]]
    direction /= np.linalg.norm(direction, axis=2).max(axis=1)[:, None, None] + 1e-9
    direction *= np.where((direction * shifts[first]).sum(axis=(1, 2)) < 0, -1, 1)[:, None, None]
    # From here the axes are x or y, band, line and tile: numpy is quick along the last.
    points, way = shifts.T.copy(), direction.T[..., None].copy()
    offset = (points[:, :, None] - points[:, :, first, None]) * found.T[:, None]
    along = (offset * way).sum(axis=(0, 1))
    along /= (direction**2).sum(axis=2) @ found.T + 1e-9
    miss = ((offset - along * way) ** 2).sum(axis=0)
    fit = tiles.weights.T[:, None].astype(np.float32) * np.maximum(1 - miss / TOLERANCE**2, 0)
    # Any one band's shift lies on the line at some depth: it takes most bands to be evidence.
    fit *= (fit > 0).sum(axis=0) >= shifts.shape[1] / 2
    best = int(fit.sum(axis=0).sum(axis=1).argmax())
    origin = np.linalg.norm(shifts[first[best]], axis=1).max()
    return Tiles(tiles.centres, tiles.shifts, fit[:, best].T), along[best] + origin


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
