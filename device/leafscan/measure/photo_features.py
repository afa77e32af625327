"""A region of a photo as named numbers: colour, its spread, texture, backdrop and shape."""

import cv2
import numpy as np

from leafscan.measure.colour import colour_channels
from leafscan.measure.shape import shape_features

_SAMPLE = 6000  # pixels a region: a mean is then within about 0.3 of 255
_PERCENTILES = (5, 25, 50, 75, 95)
_RGB = ("red", "green", "blue")
_MAIN = (*_RGB, "hue", "saturation", "lab_l", "lab_a", "lab_b", "red_share", "green_share")
_TEXTURE_SIDE = 256
_TEXTURE_SCALES = ("fine", "medium", "coarse")

MEANS = tuple(colour_channels(np.zeros((1, 3))))
PERCENTILES = tuple(f"{name}_p{level:02}" for name in _MAIN for level in _PERCENTILES)
TEXTURE = tuple(f"texture_{kind}_{s}" for kind in ("light", "colour") for s in _TEXTURE_SCALES)
BACKDROP = tuple(f"backdrop_{name}" for name in _RGB)
RELATIVE = tuple(f"relative_{name}_p{level:02}" for name in _RGB for level in _PERCENTILES)
SURROUND = tuple(f"surround_{name}" for name in _RGB)
SHAPE = (*shape_features(np.ones((1, 1), np.uint8)), "cover")
NAMES = MEANS + PERCENTILES + TEXTURE + BACKDROP + RELATIVE + SURROUND + SHAPE


def sample_pixels(rgb: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """(n, 3) pixels spread evenly over the mask."""
    step = max(1, int((cv2.countNonZero(mask) / _SAMPLE) ** 0.5))
    inside = mask[::step, ::step] > 0
    return rgb[::step, ::step][inside] if inside.any() else rgb[mask > 0]


def interior(mask: np.ndarray) -> np.ndarray:
    """The mask less its rim, whose pixels mix with the background, unless it is mostly rim."""
    inner = cv2.erode(mask, np.ones((3, 3), np.uint8), borderValue=0)
    return inner if cv2.countNonZero(inner) > 0.25 * cv2.countNonZero(mask) else mask


def backdrop_colour(pixels: np.ndarray) -> np.ndarray:
    """The brighter half of what is not foliage: on paper, the paper outside the shadows."""
    brightness = pixels.sum(axis=1)
    return np.median(pixels[brightness >= np.median(brightness)], axis=0)


def _against(colour: np.ndarray, backdrop: np.ndarray) -> np.ndarray:
    """A ratio that stays finite on black, and has a logarithm."""
    return (colour + 4) / (backdrop + 4)


def surround_pixels(
    rgb: np.ndarray, labels: np.ndarray, behind: np.ndarray, number: int, box: list[int]
) -> np.ndarray:
    """The pixels of `behind` that lie within about a twentieth of a region's size of it."""
    left, top, right, bottom = box
    step = 1 + max(right - left, bottom - top) // 128
    margin = 6 * step
    rows = slice(max(0, top - margin), bottom + margin, step)
    columns = slice(max(0, left - margin), right + margin, step)
    region = (labels[rows, columns] == number).view(np.uint8)
    ring = cv2.dilate(region, None, iterations=5) > cv2.dilate(region, None)
    return rgb[rows, columns][ring & (behind[rows, columns] > 0)]


def surround_features(pixels: np.ndarray, backdrop: np.ndarray | None) -> dict[str, float | None]:
    """How the light beside a leaf differs from that on the backdrop as a whole."""
    if backdrop is None:
        return dict.fromkeys(SURROUND)
    beside = np.median(pixels, axis=0) if len(pixels) else backdrop
    return dict(zip(SURROUND, _against(beside, backdrop).tolist(), strict=True))


def colour_features(pixels: np.ndarray, backdrop: np.ndarray | None) -> dict[str, float | None]:
    channels = colour_channels(pixels)
    values: dict[str, float | None] = {name: float(c.mean()) for name, c in channels.items()}
    ranks = [round(level / 100 * (len(pixels) - 1)) for level in _PERCENTILES]
    levels = np.sort([channels[name] for name in _MAIN])[:, ranks]
    values.update(zip(PERCENTILES, levels.ravel().tolist(), strict=True))
    if backdrop is None:
        return values | dict.fromkeys(BACKDROP + RELATIVE)
    relative = _against(levels[:3], backdrop[:, None]).ravel()
    values.update(zip(BACKDROP + RELATIVE, [*backdrop.tolist(), *relative.tolist()], strict=True))
    return values


def texture_features(rgb: np.ndarray, mask: np.ndarray) -> dict[str, float]:
    """Mean local contrast of log green and of log red/green, at three shares of the region's size.

    Veins stand out as a leaf loses chlorophyll, whatever the exposure.
    """
    scale = min(1.0, _TEXTURE_SIDE / max(mask.shape))
    size = (max(1, round(mask.shape[1] * scale)), max(1, round(mask.shape[0] * scale)))
    logs = cv2.log(cv2.resize(rgb, size, interpolation=cv2.INTER_AREA).astype(np.float32) + 8)
    inside = interior(cv2.resize(mask, size, interpolation=cv2.INTER_NEAREST))
    weight = inside.astype(np.float32)
    contrasts = []
    for image in (logs[..., 1], logs[..., 0] - logs[..., 1]):
        finer = weighted = image * weight
        for side in (3, 7, 17):
            around = cv2.blur(weighted, (side, side)) / (cv2.blur(weight, (side, side)) + 1e-6)
            contrasts.append(cv2.mean(cv2.absdiff(finer, around), inside)[0])
            finer = around
    return dict(zip(TEXTURE, contrasts, strict=True))
