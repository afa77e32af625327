"""Which pixels of a photo are foliage: by the shipped network, or by either paper's rule."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import cv2
import numpy as np

from leafscan.runtime import open_session, shipped_model

_LOG = np.log(np.arange(256, dtype=np.float32) / 255 + 0.06)
_OPPONENTS = np.array([(0.5, 0.7, 0.3, 1.4), (-6, 6, 0, 0), (0, 3, -3, 0)], np.float32)
_STRIDE = 16
_OVERLAP = 2 * _STRIDE
_SURE = 2.5  # the logit of 92 %
_OVERVIEW_SIDE = 180
_COARSE_PIXELS = 360_000
_STRIP_PIXELS = 190_000
_GREYER = 0.75  # of a leaf's mean saturation
_EDGE = 8  # of 255, within three pixels
_FINE_RIM = 0.07  # foliage with more of its pixels on its rim needs a closer look


@dataclass(frozen=True)
class Foliage:
    rgb: np.ndarray  # the photo at the size that its foliage needs
    mask: np.ndarray  # uint8, 1 on foliage
    sure: np.ndarray  # bool, where there is little doubt of it


def _opponents(rgb: np.ndarray) -> np.ndarray:
    return cv2.transform(cv2.LUT(rgb, _LOG), _OPPONENTS)


def network_input(rgb: np.ndarray, frame: np.ndarray | None = None) -> np.ndarray:
    """(6, rows, columns): log brightness, green over red and green over blue, each twice.

    The second three are measured from the mean and spread of the frame that `rgb` is part of.
    That takes out the colour of the lamp, and brings up pale seedlings on pale soil.
    """
    planes = np.empty((6, *rgb.shape[:2]), np.float32)
    own = _opponents(rgb)
    cv2.split(own, list(planes[:3]))
    means, spreads = cv2.meanStdDev(own if frame is None else _opponents(frame[::5, ::5].copy()))
    for plane, relative, mean, spread in zip(
        planes[:3], planes[3:], means.flat, spreads.flat, strict=True
    ):
        gain = 1 / (spread + 0.1)
        cv2.addWeighted(plane, gain, plane, 0, -mean * gain, relative)
    return planes


@cache
def _network() -> Any:
    path = shipped_model("photo_segmenter.onnx")
    return open_session(path.read_bytes(), path.name)


def _releasing() -> Any:
    """Options for a run that hands its memory back, so that the next photo can be read in it."""
    import onnxruntime

    options = onnxruntime.RunOptions()
    options.add_run_config_entry("memory.enable_memory_arena_shrinkage", "cpu:0")
    return options


def _logits(rgb: np.ndarray) -> np.ndarray:
    """Strip by strip, which bounds the network's memory."""
    rows, columns = rgb.shape[:2]
    padded = cv2.copyMakeBorder(rgb, 0, -rows % _STRIDE, 0, -columns % _STRIDE, cv2.BORDER_REFLECT)
    strips = math.ceil(rows * columns / _STRIP_PIXELS) if rows * columns > _COARSE_PIXELS else 1
    height = math.ceil(rows / strips / _STRIDE) * _STRIDE
    logits = np.empty((rows, columns), np.float32)
    for top in range(0, rows, height):
        start = max(0, top - _OVERLAP)
        image = network_input(padded[start : top + height + _OVERLAP], rgb)
        options = _releasing() if strips > 1 and top + height >= rows else None
        (strip,) = _network().run(None, {"image": image[None]}, options)
        logits[top : top + height] = strip[0, 0, top - start : rows - start, :columns][:height]
    return logits


def _broad_leaves(rgb: np.ndarray) -> np.ndarray:
    """A lift in logits inside leaves so large that, close up, they could be a tinted wall."""
    factor = max(rgb.shape[:2]) // _OVERVIEW_SIDE
    if not 2 <= factor < min(rgb.shape[:2]):
        return np.zeros((1, 1), np.float32)
    small = cv2.resize(rgb, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA)
    found = (_logits(small) > 0).view(np.uint8)
    return cv2.morphologyEx(found, cv2.MORPH_OPEN, np.ones((15, 15), np.uint8)) * np.float32(_SURE)


def rim_share(mask: np.ndarray) -> float:
    """The share of a mask's pixels that lie on its rim: high where leaves are few pixels wide."""
    return 1 - cv2.countNonZero(cv2.erode(mask, None)) / max(1, cv2.countNonZero(mask))


def by_network(rgb: np.ndarray) -> Foliage:
    """Where the foliage is broad it is found at half size, in a quarter of the time."""
    sizes = [rgb]
    if rgb.size > 3 * _COARSE_PIXELS and min(rgb.shape[:2]) > _STRIDE:
        sizes.insert(0, cv2.resize(rgb, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
    lift = _broad_leaves(sizes[0])
    for image in sizes:
        logits = _logits(image) + cv2.resize(lift, image.shape[1::-1])
        foliage = Foliage(image, (logits > 0).view(np.uint8), logits > _SURE)
        if rim_share(foliage.mask) < _FINE_RIM:
            break
    if not is_plain(foliage):
        return foliage
    hsv = cv2.cvtColor(foliage.rgb, cv2.COLOR_RGB2HSV)
    return _without_tinted_shade(_with_bleached_parts(foliage, hsv), hsv)


def is_plain(foliage: Foliage) -> bool:
    """Whether the backdrop is paper or cloth rather than soil or clutter."""
    step = max(1, max(foliage.mask.shape) // 200)
    green = np.ascontiguousarray(foliage.rgb[::step, ::step, 1])
    clear = cv2.dilate(np.ascontiguousarray(foliage.mask[::step, ::step]), None, iterations=2) == 0
    roughness = cv2.morphologyEx(green, cv2.MORPH_GRADIENT, None)[clear]
    return roughness.size > 0.05 * green.size and bool(np.percentile(roughness, 70) < 10)


def _with_bleached_parts(foliage: Foliage, hsv: np.ndarray) -> Foliage:
    """Straw is soil to the network. On a backdrop of another colour, it is the rest of a leaf."""
    straw = (cv2.inRange(hsv, (17, 55, 140), (45, 255, 255)) > 0) & (foliage.mask == 0)
    amount = np.count_nonzero(straw)
    if not 0.02 * cv2.countNonZero(foliage.mask) < amount < 0.15 * straw.size:
        return foliage
    count, pieces = cv2.connectedComponents(foliage.mask | straw)
    found = np.bincount(pieces[foliage.mask > 0], minlength=count)
    added = straw & (found > 0.1 * np.bincount(pieces[straw], minlength=count)).take(pieces)
    return Foliage(foliage.rgb, foliage.mask | added, foliage.sure | added)


def _without_tinted_shade(foliage: Foliage, hsv: np.ndarray) -> Foliage:
    """Light that has passed a leaf turns its shadow green.

    Such paper is greyer than its leaf, and fades into the backdrop where a leaf has an edge.
    """
    if rim_share(foliage.mask) >= _FINE_RIM:  # narrow leaves have faint edges, and tint nothing
        return foliage
    mask, saturation = foliage.mask, cv2.extractChannel(hsv, 1)
    count, pieces = cv2.connectedComponents(mask)
    sampled = pieces[::3, ::3].ravel()
    total = np.bincount(sampled, saturation[::3, ::3].ravel(), count)
    limits = _GREYER * total / np.maximum(np.bincount(sampled, minlength=count), 1)
    limits[0] = 255
    grey = (saturation <= limits.astype(np.uint8).take(pieces)).view(np.uint8)
    steps = cv2.morphologyEx(foliage.rgb, cv2.MORPH_GRADIENT, None)
    smooth = cv2.inRange(steps, (0, 0, 0), (_EDGE,) * 3)
    count, patches = cv2.connectedComponents(grey & smooth, connectivity=4)
    is_backdrop = np.bincount(patches[mask == 0], minlength=count) > 0.002 * mask.size
    is_backdrop[0] = False
    shade = is_backdrop.view(np.uint8).take(patches) & mask
    kept = mask & ~(cv2.dilate(shade, None, iterations=2) & grey)
    return Foliage(foliage.rgb, kept, foliage.sure)


def _by_rule(rgb: np.ndarray, mask: np.ndarray) -> Foliage:
    return Foliage(rgb, mask.view(np.uint8), mask)


def by_wheat_rule(rgb: np.ndarray) -> Foliage:
    """Excess green above Otsu's threshold, less what is yellow."""
    excess = cv2.transform(rgb, np.array([(-1.0, 2.0, -1.0)]))
    green = cv2.threshold(excess, 0, 1, cv2.THRESH_BINARY | cv2.THRESH_OTSU)[1] > 0
    return _by_rule(rgb, green & (cv2.inRange(rgb, (151, 151, 0), (255, 255, 79)) == 0))


def by_agarwood_rule(rgb: np.ndarray) -> Foliage:
    """The backdrop's channels lie within 20 of each other, and the pot is 27 % blue or more."""
    r, g, b = (channel.astype(np.int16) for channel in cv2.split(rgb))
    spread = np.maximum(np.maximum(r, g), b) - np.minimum(np.minimum(r, g), b)
    return _by_rule(rgb, (spread >= 20) & (b < np.float32(0.27) * (r + g + b)))


SEGMENTERS: dict[str, Callable[[np.ndarray], Foliage]] = {
    "auto": by_network,
    "wheat": by_wheat_rule,
    "agarwood": by_agarwood_rule,
}
