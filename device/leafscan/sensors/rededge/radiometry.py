"""Raw counts to radiance in W/m²/sr/nm, by the maker's model."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import cv2
import numpy as np

from leafscan.sensors.rededge.capture import Capture
from leafscan.sensors.rededge.tags import BandFile, Vignette

SATURATED = 65000
STEP = 2  # leaves are measured at half the camera's resolution


def shrink(image: np.ndarray, step: int = 2) -> np.ndarray:
    """The mean of each block of `step` by `step` pixels."""
    if step == 1:
        return image
    size = image.shape[1] // step, image.shape[0] // step
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA)


def pixel_centres(length: int, step: int) -> np.ndarray:
    """Where the pixels of a shrunken image lie along one axis of the full one."""
    return (np.arange(length // step, dtype=np.float32) + 0.5) * step - 0.5


def falloff(vignette: Vignette, size: tuple[int, int], step: int) -> np.ndarray:
    """The share of the light that reaches each pixel."""
    x, y = pixel_centres(size[0], step), pixel_centres(size[1], step)[:, None]
    if vignette.centre:
        radius = np.sqrt((x - vignette.centre[0]) ** 2 + (y - vignette.centre[1]) ** 2)
        share = np.zeros_like(radius)
        for coefficient in reversed(vignette.coefficients):
            share += coefficient
            share *= radius
        return share + 1
    powers = vignette.exponents
    terms = zip(vignette.coefficients, powers[::2], powers[1::2], strict=True)
    return np.sum([k * (x / size[0]) ** i * (y / size[1]) ** j for k, i, j in terms], axis=0)


_remembered_falloff = lru_cache(maxsize=10)(falloff)


def radiance_per_count(band: BandFile) -> float:
    return band.radiometric[0] / (band.gain * band.exposure_s * 2**16)


def row_gain(band: BandFile, step: int) -> np.ndarray:
    """Radiance for one count in each row, since rows are read out one after another."""
    _, a2, a3 = band.radiometric
    y = pixel_centres(band.lens.size[1], step)[:, None]
    return radiance_per_count(band) / (1 + (a2 / band.exposure_s - a3) * y)


def radiance(band: BandFile, raw: np.ndarray, step: int = 1) -> np.ndarray:
    image = cv2.subtract(shrink(raw, step), band.black_level).astype(np.float32)
    image *= row_gain(band, step)
    image /= (_remembered_falloff if step > 1 else falloff)(band.vignette, band.lens.size, step)
    return image


@dataclass(frozen=True)
class Exposure:
    """A capture's pixels, each band in its own lens's view."""

    capture: Capture
    raw: tuple[np.ndarray, ...]
    radiance: tuple[np.ndarray, ...]  # shrunk by STEP, and evened out by the flat field
    flat: tuple[np.ndarray, ...] | None

    @cached_property
    def saturated(self) -> list[np.ndarray | None]:
        """By band: non-zero for each shrunken pixel that holds a saturated one, or None."""
        return [
            shrink(cv2.compare(raw, SATURATED, cv2.CMP_GT), STEP) if raw.max() > SATURATED else None
            for raw in self.raw
        ]

    def full_radiance(self, index: int) -> np.ndarray:
        band = self.capture.bands[index]
        image = radiance(band, self.raw[index])
        return image / cv2.resize(self.flat[index], band.lens.size) if self.flat else image


def expose(capture: Capture, flat: tuple[np.ndarray, ...] | None = None) -> Exposure:
    raws = tuple(band.pixels() for band in capture.bands)
    images = [radiance(band, raw, STEP) for band, raw in zip(capture.bands, raws, strict=True)]
    for image, light in zip(images, flat or (), strict=False):
        image /= light
    return Exposure(capture, raws, tuple(images), flat)
