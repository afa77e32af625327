"""Which pixels are leaf: green, yellow or red, but not soil, panel, pot or hand.

The tests are ratios between bands, so they hold in shade and under a calibration that is off.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from leafscan.measure.indices import five_bands
from leafscan.measure.regions import label_leaves
from leafscan.sensors.scene import Scene

SMALLEST_LEAF = 0.0007  # of the frame: 0.7 cm² at 0.4 m
FARTHEST_LEAF_M = 3.0
ROUGHEST_LEAF = 0.1  # median change in near infrared over four pixels; above it is a canopy
MOST_LEAVES = 200
LEAST_CANOPY = 0.02  # of the frame
_SQUARE = np.ones((3, 3), np.uint8)


def _leaf_coloured(scene: Scene) -> tuple[np.ndarray, np.ndarray]:
    """The pixels that may be leaf, and those that surely are."""
    b, g, r, e, n = five_bands(scene.wavelengths, scene.bands)
    # Even a little chlorophyll makes a step from red to red edge that soil, clay and skin lack.
    green = (e > 1.55 * r) & (n > 1.8 * r) & (n > 1.8 * b) & (e > 0.22 * n) & (n > 0.8 * e)
    # Without it, carotenoids still darken the blue, and anthocyanins the green too.
    yellow = ((g > 1.5 * b) & (g > 0.98 * r)) | ((g > 2.3 * b) & (g > 0.72 * r))
    yellow &= (n > 0.95 * g) & (e > 0.95 * r) & (n < 1.3 * e) & (n > 0.85 * e)
    red = (n > 6 * b) & (n > 4.5 * g) & (e > 1.25 * r) & (n < 1.25 * e)
    mask = (green | yellow | red) & scene.valid & (n > 0.04)
    if scene.saturated is not None and scene.saturated.ndim == 3:
        # Clipped white paper takes on any colour, and a green leaf is never bright in these two.
        clipped = five_bands(scene.wavelengths, scene.saturated)
        mask &= ~clipped.b & (yellow | ~clipped.r)
    if scene.occluded is not None:
        mask &= ~scene.occluded
    if (lit := n[::4, ::4][mask[::4, ::4]]).size:
        bright = float(np.percentile(lit, 90))
        mask &= (n > 0.15 * bright) & (e > 0.08 * bright)
    # Algae and moss on soil pass narrowly, with red well above blue as only a pale leaf has.
    surely = (e > 3 * r) | (n > 4.5 * r) | (g > 1.5 * r)
    surely &= r - b < np.maximum(0.06 * n, e - 0.6 * n)
    return mask.view(np.uint8), (surely | yellow | red) & (n > 0.12)


def _drop_unsure(mask: np.ndarray, surely: np.ndarray) -> np.ndarray:
    """Drop thin doubtful fringes. Of a patch mostly in doubt, keep only what is solidly leaf."""
    wide = cv2.morphologyEx(mask, cv2.MORPH_OPEN, _SQUARE, iterations=3)
    mask = wide | cv2.morphologyEx(mask & surely, cv2.MORPH_OPEN, _SQUARE)
    count, patches = cv2.connectedComponents(mask)
    sample = patches[::2, ::2]
    sure = np.bincount(sample[surely[::2, ::2]], minlength=count)
    size = np.bincount(sample.ravel(), minlength=count)
    keep = sure > np.where(size > LEAST_CANOPY * sample.size, 0.25, 0.6) * size
    keep[0] = False
    if keep[1:].all():
        return mask
    solid = cv2.morphologyEx(mask & surely, cv2.MORPH_OPEN, _SQUARE, iterations=3)
    return solid | keep.take(patches)


def _fill_gloss(mask: np.ndarray, nir: np.ndarray) -> np.ndarray:
    """Fill holes that are brighter than their rim: those are highlights, not gaps."""
    contours, tree = cv2.findContours(mask, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE)
    for contour, parent in zip(contours, tree[0, :, 3] if contours else (), strict=True):
        if parent >= 0 and len(contour) < 0.25 * len(contours[parent]):
            x, y = contour[:, 0].T
            if nir[int(y.mean()), int(x.mean())] > 0.9 * nir[y, x].mean():
                cv2.drawContours(mask, [contour], 0, 1, cv2.FILLED)
    return mask


def _snap_outline(mask: np.ndarray, bands: Sequence[np.ndarray]) -> np.ndarray:
    """Move the outline to where a pixel is half leaf.

    On black, a pixel that is a tenth leaf still has a leaf's ratios, and areas would come out high.
    """
    rows, columns = mask.shape
    rim = np.flatnonzero(cv2.dilate(mask, _SQUARE) > cv2.erode(mask, _SQUARE, iterations=2))
    soft = cv2.blur(mask * np.uint8(255), (7, 7))
    gx, gy = (cv2.Sobel(soft, cv2.CV_16S, *axis).take(rim) for axis in ((1, 0), (0, 1)))
    reach = 3 / (np.hypot(gx, gy) + 1e-3)
    y, x = np.divmod(rim, columns)
    inner, outer = (
        np.rint(y + side * reach * gy).clip(0, rows - 1).astype(np.intp) * columns
        + np.rint(x + side * reach * gx).clip(0, columns - 1).astype(np.intp)
        for side in (1, -1)
    )
    toward, span = np.zeros((2, rim.size), np.float32)
    for band in bands:
        ground = band.take(outer)
        step = band.take(inner) - ground
        toward += (band.take(rim) - ground) * step
        span += step * step
    clear = mask.take(inner) > mask.take(outer)
    result = mask.astype(bool)
    result.put(rim[clear], (toward > span / 2)[clear])
    return result


def _is_tangled(scene: Scene, mask: np.ndarray) -> bool:
    """Whether the foliage is too fine for single leaves to be told apart."""
    nir = five_bands(scene.wavelengths, scene.bands).n[::4, ::4]
    inside = mask[::4, ::4]
    pairs = inside[:, 1:] & inside[:, :-1]
    left, right = nir[:, :-1][pairs], nir[:, 1:][pairs]
    is_rough = abs(left - right) > ROUGHEST_LEAF * (left + right) / 2
    return bool(left.size > LEAST_CANOPY * pairs.size and is_rough.mean() > 0.5)


def find_leaves(scene: Scene, regions: str) -> tuple[np.ndarray, bool]:
    """Numbered regions, and whether they are one canopy."""
    maybe, surely = _leaf_coloured(scene)
    solid, smallest = _drop_unsure(maybe, surely), SMALLEST_LEAF * maybe.size
    near = solid if scene.distance_m is None else solid & (scene.distance_m < FARTHEST_LEAF_M)
    is_far = cv2.countNonZero(solid) > max(LEAST_CANOPY * solid.size, 20 * cv2.countNonZero(near))
    bands = five_bands(scene.wavelengths, scene.bands)
    if regions == "held" or not (regions == "canopy" or is_far or _is_tangled(scene, near > 0)):
        mask = _snap_outline(_fill_gloss(near, bands.n), bands[1:]) & scene.valid
        labels = label_leaves(mask, smallest, _steps(scene), step=2)
        if regions == "held" and labels.any():
            return (labels == _held_leaf(scene, labels)).astype(np.int32), False
        if labels.max() <= MOST_LEAVES:
            return labels, False
    # Where much of the green is clearly foliage, the rest is its thin, dusty or shaded part.
    canopy = maybe if cv2.countNonZero(solid) > 0.3 * cv2.countNonZero(maybe) else solid
    mask = _snap_outline(canopy, bands[1:]) & scene.valid
    return mask.astype(np.int32) * (np.count_nonzero(solid) >= smallest), True


def _steps(scene: Scene) -> np.ndarray:
    """Where one leaf gives way to another: a step in colour, light or depth wider than a vein."""
    bands = five_bands(scene.wavelengths, scene.bands)
    steps = np.zeros(bands.n[::2, ::2].shape, bool)
    for band in (bands.g, bands.e, bands.n):
        image = cv2.medianBlur(np.ascontiguousarray(band[::2, ::2]), 5)
        steps |= cv2.dilate(image, _SQUARE) > 1.08 * cv2.erode(image, _SQUARE)
    if scene.distance_m is not None:
        depth = np.ascontiguousarray(scene.distance_m[::2, ::2])
        steps |= cv2.dilate(depth, _SQUARE) > 1.04 * cv2.erode(depth, _SQUARE)
    rows, columns = scene.valid.shape
    return cv2.resize(steps.view(np.uint8), (columns, rows), interpolation=cv2.INTER_NEAREST) > 0


def _held_leaf(scene: Scene, labels: np.ndarray) -> int:
    """The leaf that is large, central and near."""
    y, x = np.ogrid[-1 : 1 : labels.shape[0] * 1j, -1 : 1 : labels.shape[1] * 1j]
    weight = np.exp(-3 * (x**2 + y**2))
    if scene.distance_m is not None:
        weight = weight / scene.distance_m**3
    return int(np.bincount(labels.ravel(), weight.ravel())[1:].argmax()) + 1
