"""Mapping a photo's colours to true sRGB, by a 24-patch card or a grey reference."""

from dataclasses import dataclass

import cv2
import numpy as np

from leafscan.errors import CalibrationError
from leafscan.flags import threshold
from leafscan.sensors.photo_card import PATCHES

CLIPPED = 253
_FEWEST_PATCHES = 18
_WORST_RESIDUAL = 12.0  # of any one patch, in CIE94 units
_STEPS = np.linspace(-1, 1, 9).tolist()


def to_linear(srgb: np.ndarray) -> np.ndarray:
    unit = np.asarray(srgb, np.float32) / 255
    return np.where(unit <= 0.04045, unit / 12.92, ((unit + 0.055) / 1.055) ** 2.4)


def to_srgb(linear: np.ndarray) -> np.ndarray:
    unit = np.clip(linear, 0, 1).astype(np.float32)
    return 255 * np.where(unit <= 0.0031308, 12.92 * unit, 1.055 * unit ** (1 / 2.4) - 0.055)


@dataclass(frozen=True)
class ColourCalibration:
    """true linear RGB = (linear RGB ** power) @ matrix + offset"""

    matrix: np.ndarray
    offset: np.ndarray
    power: float = 1.0  # undoes a tone curve that is not sRGB's

    def apply(self, pixels: np.ndarray, exposure_ratio: float = 1.0) -> np.ndarray:
        """`exposure_ratio` is the pixels' exposure over that of the reference."""
        light = to_linear(pixels) ** self.power / exposure_ratio
        return to_srgb(light @ self.matrix + self.offset)


def _differences(found: np.ndarray, true: np.ndarray) -> np.ndarray:
    """CIE94 colour differences."""
    lab, true_lab = cv2.cvtColor(np.array([found, true], np.float32) / 255, cv2.COLOR_RGB2Lab)
    chroma = np.hypot(*true_lab[:, 1:].T)
    in_chroma = (np.hypot(*lab[:, 1:].T) - chroma) ** 2
    in_lightness, in_a, in_b = ((lab - true_lab) ** 2).T
    in_hue = np.maximum(in_a + in_b - in_chroma, 0)
    return np.sqrt(
        in_lightness + in_chroma / (1 + 0.045 * chroma) ** 2 + in_hue / (1 + 0.015 * chroma) ** 2
    )


def _fit(seen: np.ndarray, true: np.ndarray, power: float) -> ColourCalibration:
    inputs, goal = np.c_[to_linear(seen) ** power, np.ones(len(seen))], to_linear(true)
    # Weighted so that an error counts as the eye sees it, and dark patches matter.
    weighted = inputs.T * (goal.T[:, None] + 0.05) ** -1.2
    solution = (np.linalg.pinv(weighted @ inputs) @ weighted @ goal.T[..., None])[..., 0].T
    return ColourCalibration(solution[:3], solution[3], power)


def calibrate_by_card(colours: np.ndarray) -> ColourCalibration:
    """`colours` is (24, 3), NaN for a patch not seen. Clipped patches are left out."""
    usable = colours.max(axis=1) < CLIPPED
    if usable.sum() < _FEWEST_PATCHES:
        raise CalibrationError(
            f"{24 - usable.sum()} patches of the colour card are overexposed or out of the frame",
            "Shorten the exposure, and show the whole card.",
        )
    seen, true = colours[usable], PATCHES[usable]
    best = _fit(seen, true, 1.0)
    for spread in 3.0, 1.3:  # coarse, then fine
        fits = [_fit(seen, true, best.power * spread**step) for step in _STEPS]
        best = min(fits, key=lambda fit: _differences(fit.apply(seen), true).mean())
    residuals = _differences(best.apply(seen), true)
    if residuals.mean() > threshold("card_refused") or residuals.max() > _WORST_RESIDUAL:
        raise CalibrationError(
            f"The colour card does not fit its known colours (off by {residuals.mean():.1f} on "
            f"average and {residuals.max():.0f} at worst)",
            "Uncover it, and light it evenly and without glare.",
        )
    return best


def calibrate_by_grey(pixels: np.ndarray, reflectance: float) -> ColourCalibration:
    """`pixels` is (n, 3), all on the reference."""
    low, level, high = np.percentile(pixels, (10, 50, 90), axis=0)
    if level.max() >= CLIPPED or level.min() < 20:
        raise CalibrationError(
            f"The grey reference is {'overexposed' if level.max() >= CLIPPED else 'too dark'}",
            "Expose it to between 20 and 250 in every channel.",
        )
    if ((high - low) / level).max() > 0.25:
        raise CalibrationError(
            "The grey reference is not of one even colour",
            "Uncover it, light it evenly, and check --panel-region.",
        )
    return ColourCalibration(np.diag(reflectance / to_linear(level)), np.zeros(3))
