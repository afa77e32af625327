"""What to measure in a cube, found in five broad bands of it."""

import cv2
import numpy as np

from leafscan.measure.foliage import SMALLEST_LEAF, find_leaves
from leafscan.measure.regions import label_leaves
from leafscan.measure.spectrum_values import five_band_weights
from leafscan.sensors.scene import Scene

_RED_NM, _INFRARED_NM = 680, 750  # a leaf is known by the step between these
_SMALLEST_PIXELS = 12


def overview_weights(wavelengths: np.ndarray) -> tuple[np.ndarray, bool, bool]:
    """(samples, 5) weights; whether they are the RedEdge's bands; whether they can tell foliage.

    A cube without the red edge, such as a short-wave infrared one, is cut into five equal parts.
    """
    if wavelengths[0] <= _RED_NM and wavelengths[-1] >= _INFRARED_NM:
        weights, covered = five_band_weights(wavelengths)
        return weights, bool(covered.all()), True
    ends = np.linspace(0, wavelengths.size, 6)
    index = np.arange(wavelengths.size)[:, None]
    inside = (index + 1 > ends[:-1]) & (index < ends[1:])
    return inside / inside.sum(axis=0), False, False


def find_regions(scene: Scene, sees_foliage: bool, kind: str) -> tuple[np.ndarray, tuple[str, ...]]:
    """The labels and the scan's flags. Where there is no leaf, what is bright is still measured."""
    bright = _bright(scene)
    if sees_foliage:
        labels, is_canopy = find_leaves(scene, kind)
        if labels.any() and not _only_yellow_patches(scene, labels > 0, bright):
            return labels, ("canopy",) * is_canopy
    smallest = max(_SMALLEST_PIXELS, SMALLEST_LEAF * bright.size)
    labels = bright if kind == "canopy" else label_leaves(bright, smallest)
    labels = (labels if labels.any() else scene.valid).astype(np.int32)
    if sees_foliage or not labels.any():
        return labels, ("no_leaves",)
    return labels, ("canopy",) * (kind == "canopy")


def _only_yellow_patches(scene: Scene, foliage: np.ndarray, bright: np.ndarray) -> bool:
    """Whether the foliage has no chlorophyll and is a small part of some object, such as a seed."""
    _, _, red, edge, _ = scene.bands
    if (edge > 1.4 * red)[foliage].mean() > 0.1 or bright[foliage].mean() < 0.5:
        return False
    objects = cv2.connectedComponents(bright.view(np.uint8))[1]
    return bool(2 * foliage.sum() < np.isin(objects, objects[foliage & bright]).sum())


def _bright(scene: Scene) -> np.ndarray:
    """Above Otsu's threshold, if that is twice as bright as the rest."""
    brightness = np.clip(scene.bands.mean(axis=0) * 200, 0, 255).astype(np.uint8)
    if not scene.valid.any():
        return scene.valid
    level = cv2.threshold(brightness[scene.valid], 0, 255, cv2.THRESH_OTSU)[0]
    above, below = scene.valid & (brightness > level), scene.valid & (brightness <= level)
    if above.any() and below.any() and brightness[above].mean() > 2 * brightness[below].mean():
        return above
    return np.zeros_like(above)


def interiors(labels: np.ndarray) -> np.ndarray:
    """The labels without their rims, where leaf and background mix. A thin region keeps its rim."""
    image = labels.astype(np.float32)
    inner = cv2.erode(image, None) == cv2.dilate(image, None)
    thin = 4 * np.bincount(labels.ravel(), inner.ravel()) < np.bincount(labels.ravel())
    return labels * (inner | thin[labels])


def picture(scene: Scene) -> np.ndarray:
    """RGB from the first three bands: true colour, if the cube holds it."""
    rgb = np.moveaxis(scene.bands[2::-1], 0, -1)
    white = max(float(np.percentile(rgb[::2, ::2], 99.5)), 0.2)
    return np.ascontiguousarray(255 * np.clip(rgb / white, 0, 1) ** 0.45, dtype=np.uint8)
