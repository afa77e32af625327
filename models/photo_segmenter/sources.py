"""The real photos that the segmenter learns from.

Wheat: Zenkl et al. 2022, doi:10.3929/ethz-b-000512332, CC BY-SA 4.0, with the authors' masks.
Papaya: Guilherme Esgario, esgario/chlestimator, MIT, model-labelled by the colour rules below.
"""

from pathlib import Path

import cv2
import numpy as np
from scipy.ndimage import binary_fill_holes

UNKNOWN = 128  # in a mask: neither 0 nor 255, and left out of the loss


def _read(path: Path, side: int = 0) -> np.ndarray:
    rgb = cv2.imread(str(path))[..., ::-1].copy()
    return cv2.resize(rgb, (side, side), interpolation=cv2.INTER_AREA) if side else rgb


def _lab(rgb: np.ndarray) -> np.ndarray:
    blurred = cv2.GaussianBlur(rgb.astype(np.float32) / 255, (0, 0), 0.7)
    return cv2.cvtColor(blurred, cv2.COLOR_RGB2Lab).transpose(2, 0, 1)


def _largest(mask: np.ndarray) -> np.ndarray:
    _, labels, stats, _ = cv2.connectedComponentsWithStats(mask.astype(np.uint8))
    return labels == 1 + stats[1:, cv2.CC_STAT_AREA].argmax()


def wheat(photos: Path) -> list[tuple[np.ndarray, np.ndarray]]:
    return [
        (_read(path), cv2.imread(str(photos / "wheat/masks" / path.name), cv2.IMREAD_GRAYSCALE))
        for path in sorted(photos.glob("wheat/images/*.png"))
    ]


def papaya_on_white(photos: Path) -> list[tuple[np.ndarray, np.ndarray]]:
    """The paper is bluish grey, so a leaf is whatever has much less blue than green."""
    pairs = []
    for path in sorted(photos.glob("papaya/*/white_bg/*.jpg")):
        rgb = _read(path, 384)
        level = rgb.astype(np.float32) + 4
        leaf = _largest(level[..., 2] < 0.78 * level[..., :2].max(axis=2))
        leaf |= binary_fill_holes(leaf) & (rgb[..., 2] < 60)
        pairs.append((rgb, leaf.astype(np.uint8) * 255))
    return pairs


def papaya_on_plants(photos: Path) -> list[tuple[np.ndarray, np.ndarray]]:
    """Only clear colours are labelled. Gloss and spots inside the leaf count as leaf."""
    pairs = []
    for path in sorted(photos.glob("papaya/*/natural_bg/*.jpg")):
        rgb = _read(path, 384)
        _, a, b = _lab(rgb)
        leaf = (a < -14) | (b > 42) | ((a < -7) & (b > 25))
        filled = binary_fill_holes(_largest(leaf))
        holes = (filled & ~leaf).astype(np.uint8)
        _, labels, stats, _ = cv2.connectedComponentsWithStats(holes)
        leaf |= (holes > 0) & (stats[labels, cv2.CC_STAT_AREA] < 60)
        other = (a > -4) & (b < 24) & ~filled
        other &= (rgb.min(axis=2) < 170) | (cv2.blur(leaf * 1.0, (31, 31)) < 0.3)  # maybe gloss
        pairs.append((rgb, np.select([leaf, other], [255, 0], UNKNOWN).astype(np.uint8)))
    return pairs
