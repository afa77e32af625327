"""How each band maps onto the common view, and drawing a band into that view."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from leafscan.sensors.rededge.lenses import GRID, MARGIN


@dataclass(frozen=True)
class Warp:
    """In grid pixels, band b shows the point p at p + drift[b]·(x, y, 1) + baselines[b]·parallax.

    The common view is the red-edge lens's. Baselines are scaled so that the longest of its own
    camera is 1.
    """

    baselines: np.ndarray  # (bands, 2)
    drift: np.ndarray  # (bands, 2, 3)
    reference: int

    def positions(self, band: int, parallax: np.ndarray, margin: int = 0) -> list[np.ndarray]:
        y, x = (np.arange(length, dtype=np.float32) for length in parallax.shape)
        affine = (self.drift[band] + np.array([[1, 0, margin], [0, 1, margin]])).tolist()
        return [
            cv2.scaleAdd(parallax, baseline, (a * x + c) + b * y[:, None])
            for (a, b, c), baseline in zip(affine, self.baselines[band].tolist(), strict=True)
        ]

    def apply(self, fields: Sequence[np.ndarray], parallax: np.ndarray) -> list[np.ndarray]:
        """Each band's field in the common view."""
        return [
            field
            if band == self.reference
            else cv2.remap(field, *self.positions(band, parallax), cv2.INTER_LINEAR)
            for band, field in enumerate(fields)
        ]

    def sources(self, band: int, parallax: np.ndarray, lookup: np.ndarray) -> list[np.ndarray]:
        """For each grid pixel, its x and its y in the lens's full frame."""
        x, y = self.positions(band, parallax, MARGIN)
        edge = cv2.BORDER_REPLICATE
        return [cv2.remap(axis, x, y, cv2.INTER_LINEAR, borderMode=edge) for axis in lookup]


def draw(image: np.ndarray, step: int, sources: Sequence[np.ndarray]) -> np.ndarray:
    """A lens's image, shrunk by `step`, in the common view. NaN where the lens does not see."""
    x, y = (_enlarged((axis + 0.5) / step - 0.5, GRID // step) for axis in sources)
    return cv2.remap(image, x, y, cv2.INTER_LINEAR, borderValue=np.nan)


def _enlarged(field: np.ndarray, factor: int) -> np.ndarray:
    """Resize, continuing the slope at the rim where OpenCV would hold the last value."""
    field = cv2.copyMakeBorder(field, 1, 1, 1, 1, cv2.BORDER_REPLICATE)
    for side in (field, field.T):
        side[0] += side[1] - side[2]
        side[-1] += side[-2] - side[-3]
    return cv2.resize(field, None, fx=factor, fy=factor)[factor:-factor, factor:-factor]
