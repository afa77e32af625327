"""Colour spaces, and the colour indices of the wheat and agarwood papers, pixel by pixel."""

import cv2
import numpy as np

from leafscan.measure.indices import FiveBands, compute_indices


def _over(top: np.ndarray, bottom: np.ndarray, floor: float) -> np.ndarray:
    """A ratio whose denominator keeps `floor` from zero, so that no one pixel rules a mean."""
    return top / np.copysign(np.maximum(np.abs(bottom), floor), bottom)


def _around_green(degrees: np.ndarray) -> np.ndarray:
    """Cut the hue circle at magenta, which no leaf reaches: -60 to 300."""
    return (degrees + 60) % 360 - 60


def colour_channels(pixels: np.ndarray) -> dict[str, np.ndarray]:
    """Every channel and index of (n, 3) sRGB pixels on a scale of 0 to 255."""
    unit = np.ascontiguousarray(pixels[None], dtype=np.float32) / 255
    r, g, b = np.ascontiguousarray(unit[0].T) * 255
    hue, saturation, value = np.ascontiguousarray(cv2.cvtColor(unit, cv2.COLOR_RGB2HSV)[0].T)
    lightness, lab_a, lab_b = np.ascontiguousarray(cv2.cvtColor(unit, cv2.COLOR_RGB2Lab)[0].T)
    hue = _around_green(hue)
    total = np.maximum(r + g + b, 1)
    red_share, green_share, blue_share = r / total, g / total, b / total
    lit = FiveBands(*np.maximum((b, g, r, total, total), 1))  # a photo has no infrared bands
    return {
        "red": r,
        "green": g,
        "blue": b,
        "hue": hue,
        "saturation": saturation,
        "value": value,
        "hsi_hue": _around_green(np.degrees(np.arctan2(3**0.5 * (g - b), 2 * r - g - b))),
        "hsi_saturation": 1 - 3 * np.minimum(np.minimum(red_share, green_share), blue_share),
        "intensity": total / 765,
        "lab_l": lightness,
        "lab_a": lab_a,
        "lab_b": lab_b,
        "red_share": red_share,
        "green_share": green_share,
        "blue_share": blue_share,
        "yellow": (r + g) / 2,
        "r_minus_g": r - g,
        "r_minus_b": r - b,
        "g_minus_b": g - b,
        "r_minus_gb": r - g - b,
        "g_over_r": _over(g, r, 4),
        "kawashima": _over(r - b, r + b, 1),
        "rg_contrast": _over(r - g, r + g, 1),
        "rg_share": red_share - green_share,
        "r_minus_gb_over_rb": _over(r - g - b, r + b, 4),
        "h_over_s": _over(hue / 360, saturation, 0.05),
        "a_over_b": _over(lab_a, lab_b, 2),
        "ab_over_l": _over(lab_a + lab_b, lightness, 2),
        "dgci": ((hue - 60) / 60 + (1 - saturation) + (1 - value)) / 3,
        "exr": 1.4 * red_share - green_share,
        **compute_indices(lit, ("exg", "gli")),
    }
