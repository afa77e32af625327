"""What every imaging sensor hands on."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Scene:
    """Aligned bands, at no more resolution than a leaf needs. Every image is (rows, columns)."""

    bands: np.ndarray  # (bands, rows, columns) float32 reflectance, by rising wavelength
    wavelengths: tuple[float, ...]  # nm
    valid: np.ndarray  # every band covers the pixel, and it is not panel or card
    saturated: np.ndarray | None = None  # shaped like `bands`, or one mask for all
    distance_m: np.ndarray | None = None
    focal_px: float | None = None  # at this resolution
    baselines_px_m: np.ndarray | None = None  # (bands, 2): each lens's parallax at 1 m
    occluded: np.ndarray | None = None  # some lens sees a nearer thing here instead
    agreement: np.ndarray | None = None  # of the bands' edges; equals `contrast` where aligned
    contrast: np.ndarray | None = None
    white_counts: tuple[float, ...] | None = None  # what reflectance 1 would read raw, by band
