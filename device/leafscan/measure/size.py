"""How far away a region is, and its area in cm² allowing for its tilt."""

import math

import cv2
import numpy as np

from leafscan.sensors.scene import Scene

FARTHEST_M = 10.0  # beyond it the parallax is no larger than the rig's drift
OUTLINE_POINTS = 200
STEEPEST = 3.0  # area over area as seen: more is noise in the depth more often than it is a leaf
_ACROSS = np.arange(-3, 4, dtype=np.float32)


def region_size(
    scene: Scene, window: tuple[slice, slice], mask: np.ndarray, is_canopy: bool
) -> dict[str, float]:
    """A leaf's area is on the plane that fits its outline. A canopy's is as the camera sees it."""
    unknown = {"distance_m": math.nan, "area_cm2": math.nan}
    if scene.distance_m is None or scene.focal_px is None:
        return unknown
    distances = scene.distance_m[window][mask.view(bool)]
    distance = float(np.median(distances[:: distances.size // 500 + 1]))
    if distance > FARTHEST_M:
        return unknown
    pixel_m2 = (distance / scene.focal_px) ** 2
    if not is_canopy:
        corner = np.array([window[1].start, window[0].start])
        points, nearness, weights = _outline_depth(scene, mask, corner)
        plane = _fit_plane(_rays(scene, points), nearness, weights, 1 / distance)
        moments = cv2.moments(mask, True)
        middle = corner + np.array([[moments["m10"], moments["m01"]]]) / moments["m00"]
        distance = 1 / float((_rays(scene, middle) @ plane)[0])
        slant = min(float(np.linalg.norm(plane)) * distance, STEEPEST)
        pixel_m2 = slant * (distance / scene.focal_px) ** 2
    return {"distance_m": distance, "area_cm2": 1e4 * distances.size * pixel_m2}


def _rays(scene: Scene, points: np.ndarray) -> np.ndarray:
    centre = (np.array(scene.valid.shape[::-1]) - 1) / 2
    return np.column_stack([(points - centre) / scene.focal_px, np.ones(len(points))])


def _outline_depth(
    scene: Scene, mask: np.ndarray, corner: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Points of the outline, 1/Z at each, and its weight.

    A tilt of 20 degrees is worth a pixel of parallax across a leaf, so the sweep's depth is too
    rough. What is left of the parallax shows in where each band puts the middle of the edge.
    """
    assert scene.distance_m is not None and scene.baselines_px_m is not None
    contour = max(cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0], key=len)[
        :, 0
    ]
    picks = np.arange(0, len(contour), len(contour) // OUTLINE_POINTS + 1)
    along = contour.take(picks + 4, 0, mode="wrap") - contour.take(picks - 4, 0, mode="wrap")
    outward = along[:, ::-1] * (-1, 1) / (np.hypot(*along.T)[:, None] + 1e-6)
    points = contour[picks] + corner + 0.5 * outward
    x, y = (points.T[..., None] + outward.T[..., None] * _ACROSS).astype(np.float32)
    edge = cv2.BORDER_REPLICATE
    profiles = np.array(
        [cv2.remap(b, x, y, cv2.INTER_LINEAR, borderMode=edge) for b in scene.bands]
    )
    used = 1 / cv2.remap(scene.distance_m, x, y, cv2.INTER_LINEAR, borderMode=edge)

    slopes = np.diff(profiles, axis=2)
    step = slopes.sum(axis=2)
    step += np.copysign(1e-9, step)
    place = np.clip(slopes @ (_ACROSS[1:] - 0.5) / step, -2, 2)
    texture = abs(slopes[..., 0]) + abs(slopes[..., -1]) + abs(slopes).sum(axis=2) - abs(step)
    texture = texture.mean(axis=1, keepdims=True) + texture
    trust = 1 / (0.001 + (texture / step) ** 2)
    # Each band was drawn with the depth at the place where its edge came to lie.
    lever = scene.baselines_px_m @ outward.T
    at = place + len(_ACROSS) // 2
    rows = np.broadcast_to(np.arange(len(points)), at.shape)
    drawn = cv2.remap(used, np.float32(at), np.float32(rows), cv2.INTER_LINEAR)
    place = place + lever * drawn
    lever = lever - (trust * lever).sum(axis=0) / trust.sum(axis=0)
    weights = (trust * lever**2).sum(axis=0) + 1e-9
    return points, (trust * lever * place).sum(axis=0) / weights, weights


def _fit_plane(
    rays: np.ndarray, nearness: np.ndarray, weights: np.ndarray, start: float
) -> np.ndarray:
    """On a plane, 1/Z is linear in the pixel's ray, and the coefficients are the plane's normal.

    Points at another depth, where a nearer leaf overlaps this one, lose their weight.
    """
    level = np.array([0, 0, start])
    plane, prior = level, np.diag([1, 1, 100]) / start**2
    for tolerance in (0.05, 0.02, 0.01):
        miss = (nearness - rays @ plane) / (tolerance * start)
        weighted = rays.T * (weights / (1 + miss**2) ** 2)
        plane = np.linalg.solve(weighted @ rays + prior, weighted @ nearness + prior @ level)
    return plane if abs(rays.mean(axis=0) @ plane / start - 1) < 0.2 else level
