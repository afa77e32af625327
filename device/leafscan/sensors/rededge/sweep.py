"""Parallax for each pixel: the depth at which the bands' edges agree, coarse to fine."""

from collections.abc import Sequence
from itertools import pairwise

import cv2
import numpy as np

from leafscan.sensors.rededge.edges import agreement, vertex
from leafscan.sensors.rededge.radiometry import shrink
from leafscan.sensors.rededge.warp import Warp

PLANE_STEP = 1.8  # grid pixels of parallax from one plane of the coarse sweep to the next
FINE_STEP = 0.9
STRAY_EDGE = 0.3  # the cost of an edge in another band, against 1 for one that matches
SLOPE_COST, JUMP_COST = 0.1, 0.6  # of one plane's step between neighbours, and of any larger


def sweep(fields: Sequence[np.ndarray], warp: Warp, reach: tuple[float, float]) -> np.ndarray:
    """Try planes over the whole `reach` of parallax, on fields at half the grid's resolution.

    Bands are scored against the reference alone. Were all pairs scored, the lenses that see
    rough soil beside a smooth leaf would outvote the leaf.
    """
    planes = np.arange(reach[0], reach[1] + PLANE_STEP, PLANE_STEP)
    rows, columns, _ = fields[0].shape
    others = [band for band in range(len(fields)) if band != warp.reference]
    weights = fields[warp.reference] * (4 / len(others))
    weights[..., 2] = -STRAY_EDGE * 4 / len(others)
    flags, channels = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, np.ones(4, np.float32)
    scores = np.empty((len(planes), rows, columns), np.float32)
    for score, plane in zip(scores, planes, strict=True):
        total = np.zeros_like(weights)
        for band in others:
            move = warp.drift[band] + np.eye(2, 3)
            move[:, 2] = (move[:, 2] + warp.baselines[band] * plane) / 2
            total += cv2.warpAffine(
                fields[band], move, (columns, rows), flags=flags, borderMode=cv2.BORDER_REFLECT
            )
        total *= weights
        cv2.blur((total.reshape(-1, 4) @ channels).reshape(rows, columns), (3, 3), dst=score)
    best = np.clip(_best_planes(scores), 1, len(planes) - 2)
    at = best * (rows * columns) + np.arange(rows * columns).reshape(rows, columns)
    around = [scores.take(at + side * rows * columns) for side in (-1, 0, 1)]
    parallax = reach[0] + PLANE_STEP * (best + vertex(around[0], around[1], around[2], 0.02))
    return _widen_foreground(cv2.medianBlur(parallax.astype(np.float32), 5))


def _best_planes(scores: np.ndarray) -> np.ndarray:
    """Semi-global matching: blank surfaces take their depth from the edges around them."""
    small = np.stack([shrink(score) for score in scores])
    support = _along_columns(small) + _along_columns(small.swapaxes(1, 2)).swapaxes(1, 2)
    best, top = np.zeros(scores.shape[1:], np.uint8), np.full(scores.shape[1:], -np.inf, np.float32)
    for plane, (score, paths) in enumerate(zip(scores, support, strict=True)):
        total = score + cv2.resize(0.25 * cv2.blur(paths, (3, 3)), score.shape[::-1])
        np.maximum(best, (total > top) * np.uint8(plane), out=best)
        np.maximum(top, total, out=top)
    return best.astype(np.intp)


def _along_columns(scores: np.ndarray) -> np.ndarray:
    """For each plane and pixel, the best paths to it from the top and from the bottom."""
    own = scores.swapaxes(0, 1)
    both = np.concatenate([own, own[::-1]], axis=2)
    for before, here in pairwise(both):
        best = np.maximum(before - before.max(axis=0), -JUMP_COST)
        sloped = best - SLOPE_COST
        np.maximum(best[1:], sloped[:-1], out=best[1:])
        np.maximum(best[:-1], sloped[1:], out=best[:-1])
        here += best
    width = own.shape[2]
    return (both[..., :width] + both[::-1, :, width:] - own).swapaxes(0, 1)


def _widen_foreground(parallax: np.ndarray) -> np.ndarray:
    """Carry a near surface's depth a little past its outline, so that the outline is aligned."""
    near = cv2.dilate(parallax, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5)))
    return np.where(near - parallax > 2, near, parallax)


def refine(fields: Sequence[np.ndarray], warp: Warp, parallax: np.ndarray) -> np.ndarray:
    """Move each pixel toward the top of its score, on fields at the grid's resolution."""
    before, at, after = (
        cv2.blur(agreement(warp.apply(fields, parallax + side * FINE_STEP)), (5, 5))
        for side in (-1, 0, 1)
    )
    return cv2.medianBlur(parallax + FINE_STEP * vertex(before, at, after, 0.001), 5)


def occlusion(parallax: np.ndarray, agreement: np.ndarray) -> np.ndarray:
    """Where something nearer hides the pixel from one of the lenses."""
    sure = np.where(cv2.blur(agreement, (3, 3)) > 0.08, parallax, np.float32(-99))
    sure = cv2.erode(sure, np.ones((2, 2), np.uint8))
    hidden = np.zeros(parallax.shape, bool)
    for gap, widest in pairwise((2, 3, 5, 8, 12, 18, 28)):
        reach = np.ones((2 * round(0.6 * widest) + 1, 2 * round(0.8 * widest) + 1), np.uint8)
        hidden |= cv2.dilate(sure, reach) > parallax + gap
    return hidden
