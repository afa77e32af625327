"""What every imaging sensor hands on."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Scene:
    """Aligned bands, at no more resolution than a leaf needs. Every image is (rows, columns)."""

    bands: np.ndarray  # (bands, rows, columns) float32 reflectance, by rising wavelength
    wavelengths: tuple[float, ...]  # nm
    valid: np.ndarray  # every band covers the pixel, and it is not panel or card
    saturated: np.ndarray | None = None  # in any band
    distance_m: np.ndarray | None = None
    focal_px: float | None = None  # at this resolution
    match: np.ndarray | None = None  # how well the bands' edges agree: 1 fully, 0 by chance
    count_reflectance: tuple[float, ...] | None = None  # what one raw count is worth, by band
