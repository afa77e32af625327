"""A region's reflectance, indices, distance and area, and what is wrong with them."""

import math

import cv2
import numpy as np

from leafscan.flags import threshold
from leafscan.measure.bands import band_name
from leafscan.measure.indices import compute_indices, five_bands
from leafscan.measure.regions import boxes, pixel_boxes
from leafscan.measure.size import region_size
from leafscan.results import Region
from leafscan.sensors.scene import Scene

RIM_PX = 2  # mixed with the ground, and the least well aligned
LARGE = 3000  # pixels
DEEP_SHADE = 0.5  # of the region's sunlit near infrared
_AROUND_PX = 8
_SQUARE = np.ones((3, 3), np.uint8)
Window = tuple[slice, slice]


def measure_regions(scene: Scene, labels: np.ndarray, is_canopy: bool) -> tuple[Region, ...]:
    seen = np.count_nonzero(scene.valid)
    found = []
    for number, (left, top, right, bottom) in enumerate(pixel_boxes(labels).tolist(), 1):
        window = np.s_[
            max(top - _AROUND_PX, 0) : bottom + _AROUND_PX,
            max(left - _AROUND_PX, 0) : right + _AROUND_PX,
        ]
        mask = (labels[window] == number).view(np.uint8)
        mean, spread, flags = _reflectance(scene, window, mask)
        sizes = {
            **region_size(scene, window, mask, is_canopy),
            "cover": np.count_nonzero(mask) / seen,
        }
        if _is_misaligned(scene, window, mask):
            flags.append("misaligned")
        if not is_canopy:
            flags += _surroundings(scene, window, mask, labels[window] == 0)
        found.append((mean, spread, sizes, flags))
    if not found:
        return ()
    names = [band_name(wavelength) for wavelength in scene.wavelengths]
    indices = compute_indices(five_bands(scene.wavelengths, np.array([f[0] for f in found]).T))
    regions = []
    for row, ((mean, spread, sizes, flags), box) in enumerate(
        zip(found, boxes(labels), strict=True)
    ):
        values = {
            **dict(zip(names, mean, strict=True)),
            **{f"{name}_sd": value for name, value in zip(names, spread, strict=True)},
            **{name: column[row] for name, column in indices.items()},
            **sizes,
        }
        cells = {
            name: float(f"{v:.5g}") if math.isfinite(v) else None for name, v in values.items()
        }
        regions.append(Region(row + 1, cells, tuple(flags), box))
    return tuple(regions)


def _sample(mask: np.ndarray, window: Window, width: int) -> np.ndarray:
    """A window's masked pixels as flat indices into the frame: of a large region, every fourth.

    They lie on the frame's own lattice, so that a slightly different outline gives the same pixels.
    """
    step = 1 if cv2.countNonZero(mask) < LARGE else 2
    top, left = (-side.start % step for side in window)
    lattice = mask[top::step, left::step] > 0
    y, x = np.divmod(np.flatnonzero(lattice), lattice.shape[1])
    return (step * y + top + window[0].start) * width + step * x + left + window[1].start


def _reflectance(
    scene: Scene, window: Window, mask: np.ndarray
) -> tuple[np.ndarray, np.ndarray, list[str]]:
    count, _, width = scene.bands.shape
    for rim in range(RIM_PX, -1, -1):  # a narrow leaf keeps what it has
        at = _sample(cv2.erode(mask, _SQUARE, iterations=rim), window, width)
        if at.size >= 4 * threshold("few_pixels"):
            break
    pixels = scene.bands.reshape(count, -1).take(at, axis=1)
    flags = ["few_pixels"] * (rim == 0)
    lost = np.zeros(count, bool)
    if scene.saturated is not None:
        clipped = scene.saturated.reshape(count, -1).take(at, axis=1)
        lost = clipped.mean(axis=1) > threshold("saturated")
        if (clear := ~clipped[~lost].any(axis=0)).any():
            pixels = pixels[:, clear]
        flags += ["saturated"] * bool(lost.any())
    if scene.white_counts and (dim := np.array(scene.white_counts) < threshold("too_dim")).any():
        lost = lost | dim
        flags.append("too_dim")

    bands = five_bands(scene.wavelengths, pixels)
    sunlit = bands.n >= DEEP_SHADE * _quantile(bands.n, 0.75)
    # Gloss adds the same to every band, and so shows most in the darkest.
    sheen = np.minimum(bands.b, bands.r) / (bands.n + 1e-6)
    low, middle = (_quantile(sheen[sunlit], share) for share in (0.1, 0.4))
    pixels = pixels[:, sunlit & (sheen <= middle + max(0.04, 3 * (middle - low)))].astype(float)
    if pixels.shape[1] < threshold("few_pixels") and rim:
        flags.append("few_pixels")
    mean, spread = (np.where(lost, np.nan, v) for v in (pixels.mean(axis=1), pixels.std(axis=1)))
    if (mean > threshold("implausible_reflectance")).any():
        flags.append("implausible_reflectance")
    return mean, spread, flags


def _quantile(values: np.ndarray, share: float) -> float:
    rank = int(share * values.size)
    return float(np.partition(values, rank)[rank])


def _is_misaligned(scene: Scene, window: Window, mask: np.ndarray) -> bool:
    if scene.agreement is None or scene.contrast is None:
        return False
    near = cv2.dilate(mask, _SQUARE)
    agreement, contrast = (cv2.mean(v[window], near)[0] for v in (scene.agreement, scene.contrast))
    return bool(agreement < threshold("misaligned") * contrast)


def _surroundings(scene: Scene, window: Window, mask: np.ndarray, bare: np.ndarray) -> list[str]:
    valid, flags = scene.valid[window], []
    close = cv2.dilate(mask, _SQUARE, iterations=3)
    at_border = mask[[0, -1]].any() or mask[:, [0, -1]].any()
    if at_border or (close.view(bool) & ~valid).any():
        flags.append("cut_by_frame")
    ring = (cv2.dilate(close, _SQUARE, iterations=_AROUND_PX - 3) > close) & valid & bare
    bands = five_bands(scene.wavelengths, scene.bands[:, window[0], window[1]])
    white = np.minimum(bands.b[ring], bands.n[ring]) > threshold("bright_backing")
    if scene.saturated is not None:
        white |= scene.saturated[:, window[0], window[1]][:, ring].all(axis=0)
    if white.size and white.mean() > 0.5:
        flags.append("bright_backing")
    return flags
