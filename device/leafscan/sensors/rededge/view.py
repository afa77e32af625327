"""A capture drawn into the common view: as radiance, and then as a calibrated Scene."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from leafscan.sensors.rededge.alignment import Alignment, align
from leafscan.sensors.rededge.lenses import common_focal_px
from leafscan.sensors.rededge.radiometry import STEP, Exposure, radiance_per_count
from leafscan.sensors.rededge.warp import draw
from leafscan.sensors.scene import Scene


@dataclass(frozen=True)
class View:
    exposure: Exposure
    alignment: Alignment
    radiance: np.ndarray  # (bands, rows, columns), shrunk by STEP; 0 where not covered
    covered: np.ndarray
    saturated: np.ndarray | None  # by band; None if no pixel is

    def scene(self, irradiance: Sequence[float], hidden: np.ndarray | None = None) -> Scene:
        """`hidden` is a polygon in this view to leave out."""
        capture, alignment = self.exposure.capture, self.alignment
        to_reflectance = (np.pi / np.array(irradiance)).astype(np.float32)
        valid = self.covered.astype(np.uint8)
        if hidden is not None:
            cv2.fillConvexPoly(valid, hidden.astype(np.int32), 0)
        size = valid.shape[::-1]
        distance = alignment.distance_m
        return Scene(
            bands=self.radiance * to_reflectance[:, None, None],
            wavelengths=capture.wavelengths,
            valid=valid.view(bool),
            saturated=self.saturated,
            distance_m=None if distance is None else 1 / cv2.resize(1 / distance, size),
            focal_px=common_focal_px(capture) / STEP,
            baselines_px_m=alignment.baselines_px_m / STEP,
            occluded=cv2.resize(alignment.occluded.view(np.uint8), size) > 0,
            agreement=cv2.resize(alignment.agreement, size),
            contrast=cv2.resize(alignment.contrast, size),
            white_counts=tuple(
                1 / (radiance_per_count(band) * float(scale))
                for band, scale in zip(capture.bands, to_reflectance, strict=True)
            ),
        )

    def full_size(self, irradiance: Sequence[float] | None) -> np.ndarray:
        """Reflectance, or radiance without an irradiance, at the camera's own resolution."""
        stack = np.empty((len(self.radiance), *self.exposure.raw[0].shape), np.float32)
        for band, sources in enumerate(self.alignment.sources):
            stack[band] = draw(self.exposure.full_radiance(band), 1, sources)
            stack[band] *= np.pi / irradiance[band] if irradiance else 1
        return stack

    def locate(self, band: int, points: np.ndarray) -> np.ndarray:
        """Points of a flat thing in a band's full frame, in this view."""
        x, y = self.alignment.sources[band]
        inside = np.clip(points.mean(axis=0), 0, self.exposure.capture.first.lens.size)
        row, column = np.unravel_index(np.argmin(abs(x - inside[0]) + abs(y - inside[1])), x.shape)
        at = (np.array([column, row]) + 0.5) * self.covered.shape[1] / x.shape[1] - 0.5
        return at + (points - (x[row, column], y[row, column])) / STEP


def common_view(exposure: Exposure) -> View:
    alignment = align(exposure)
    radiance = np.empty((len(exposure.raw), *exposure.radiance[0].shape), np.float32)
    covered, saturated = np.ones(radiance.shape[1:], bool), None
    for band, sources in enumerate(alignment.sources):
        radiance[band] = draw(exposure.radiance[band], STEP, sources)
        covered &= np.isfinite(radiance[band])
        cv2.patchNaNs(radiance[band], 0)
        if (clipped := exposure.saturated[band]) is not None:
            saturated = np.zeros(radiance.shape, bool) if saturated is None else saturated
            saturated[band] = draw(clipped.astype(np.float32), STEP, sources) > 16
    return View(exposure, alignment, radiance, covered, saturated)
