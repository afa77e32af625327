"""The light as a surface of known reflectance shows it, and the checks on that surface."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from math import pi

import cv2
import numpy as np

from leafscan.errors import CalibrationError
from leafscan.flags import is_panel_old, threshold
from leafscan.sensors.rededge.capture import Capture
from leafscan.sensors.rededge.light_sensor import sensed_irradiance
from leafscan.sensors.rededge.radiometry import radiance_per_count

MOST_UNEVEN = 0.05  # spread over mean; a good panel shows 0.01 to 0.03
MOST_SATURATED = 0.01
GivenReflectance = float | tuple[tuple[float, float], ...] | None


@dataclass(frozen=True)
class PanelCalibration:
    capture_id: str
    camera: str
    time: datetime | None
    serial: str  # the panel's; empty for a plain card
    wavelengths: tuple[float, ...]
    radiance: tuple[float, ...]  # W/m²/sr/nm
    reflectance: tuple[float, ...]
    sensed: tuple[float, ...] | None  # what the light sensor read at that moment

    @property
    def irradiance(self) -> tuple[float, ...]:
        return tuple(pi * a / b for a, b in zip(self.radiance, self.reflectance, strict=True))

    def bands_for(self, capture: Capture) -> list[int] | None:
        """Which of the panel's bands is each of the capture's; None if it lacks one."""
        gaps = np.abs(np.subtract.outer(capture.wavelengths, self.wavelengths))
        return gaps.argmin(axis=1).tolist() if gaps.min(axis=1).max() <= 5 else None

    def light_changed(self, capture: Capture) -> bool:
        now, bands = sensed_irradiance(capture), self.bands_for(capture)
        if now is None or self.sensed is None or bands is None:
            return False
        if np.median(np.divide(self.sensed, self.irradiance)) < 0.05:
            return False  # the sensor is covered, or outside the light box
        ratio = float(np.median(np.divide(now, np.take(self.sensed, bands))))
        return max(ratio, 1 / ratio) > 1 + threshold("light_changed")

    def is_old_for(self, capture: Capture) -> bool:
        if self.time is None or capture.time is None:
            return False
        return is_panel_old(capture.time - self.time)


def given_reflectance(given: GivenReflectance, capture: Capture) -> tuple[float, ...] | None:
    """The user's values in the capture's band order."""
    if not isinstance(given, tuple):
        return None if given is None else (given,) * len(capture.bands)
    values = []
    for wavelength in capture.wavelengths:
        gap, value = min((abs(nm - wavelength), value) for nm, value in given)
        if gap > 5:
            raise CalibrationError(
                f"--panel-reflectance has no value for {wavelength:g} nm",
                "Give one for each band: " + ",".join(f"{nm:g}=R" for nm in capture.wavelengths),
            )
        values.append(value)
    return tuple(values)


def calibrate(
    capture: Capture,
    patches: Sequence[np.ndarray],
    saturated_shares: Sequence[float],
    reflectance: tuple[float, ...],
    serial: str,
) -> PanelCalibration:
    """Calibrate from each band's patch of radiance, or refuse by the band's name."""
    what = f"panel {serial}" if serial else "grey card"
    for band, patch, clipped, known in zip(
        capture.bands, patches, saturated_shares, reflectance, strict=True
    ):
        where = f"at {band.wavelength_nm:g} nm in {band.path.name}"
        level = float(patch.mean())
        if clipped > MOST_SATURATED:
            raise CalibrationError(f"The {what} is saturated {where}", "Shorten the exposure.")
        if not level / known >= threshold("too_dim") * radiance_per_count(band):
            raise CalibrationError(
                f"The {what} is too dim {where}",
                "Lengthen the exposure or add light: white LEDs give almost no near infrared.",
            )
        if (spread := float(cv2.blur(patch, (3, 3)).std()) / level) > MOST_UNEVEN:
            raise CalibrationError(
                f"The {what} is uneven or partly shaded {where}: it varies by {spread:.0%}",
                "Clean it, and keep shadows, glare and leaves off it.",
            )
    return PanelCalibration(
        capture_id=capture.id,
        camera=capture.serial,
        time=capture.time,
        serial=serial,
        wavelengths=capture.wavelengths,
        radiance=tuple(float(patch.mean()) for patch in patches),
        reflectance=reflectance,
        sensed=sensed_irradiance(capture),
    )
