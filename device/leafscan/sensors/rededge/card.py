"""A plain grey card or sheet: finding it, calibrating from it, and using it as a flat field."""

import cv2
import numpy as np

from leafscan.errors import CalibrationError
from leafscan.flags import threshold
from leafscan.sensors.rededge.calibration import PanelCalibration, calibrate
from leafscan.sensors.rededge.capture import GREEN_NM, RED_EDGE_NM
from leafscan.sensors.rededge.radiometry import STEP, Exposure, radiance_per_count, shrink
from leafscan.sensors.rededge.view import View

PLAIN = 0.06  # the most that a card's brightness changes within five pixels
SMALLEST = 0.003  # of the frame
Box = tuple[int, int, int, int]  # left, top, width, height in the full frame


def find_card(view: View, may_fill_frame: bool) -> Box | None:
    """The middle of the one plain rectangle or disc that stands out, if there is just one."""
    capture = view.exposure.capture
    small = [shrink(view.radiance[capture.index(nm)]) for nm in (GREEN_NM, 668, RED_EDGE_NM)]
    kernel = np.ones((3, 3), np.uint8)
    plain = np.ones(small[0].shape, bool)
    for image in (cv2.blur(image, (3, 3)) for image in small):
        plain &= cv2.morphologyEx(image, cv2.MORPH_GRADIENT, kernel) < PLAIN * image
    plain &= small[2] < 1.8 * small[1]  # not a leaf, under any lamp
    solid = cv2.morphologyEx(plain.view(np.uint8), cv2.MORPH_OPEN, kernel)
    count, labels, stats, _ = cv2.connectedComponentsWithStats(solid, connectivity=4)
    cards = []
    for label in np.flatnonzero(stats[1:count, cv2.CC_STAT_AREA] > SMALLEST * plain.size) + 1:
        mask = (labels == label).view(np.uint8)
        ring = cv2.dilate(mask, kernel, iterations=7) > cv2.dilate(mask, kernel, iterations=4)
        level, around = float(np.median(small[0][mask > 0])), small[0][ring]
        stands_out = np.mean((around > 0) & (abs(np.log(around / level + 1e-9)) > 0.15)) > 0.7
        fills = may_fill_frame and mask.mean() > 0.6
        if fills or (stands_out and _is_card_shaped(mask)):
            cards.append((level, mask))
    if len(cards) > 1 and max(c[0] for c in cards) > 1.1 * min(c[0] for c in cards):
        raise CalibrationError(
            f"Several things in {capture.first.path.name} could be the grey card",
            "Say where it is with --panel-region LEFT,TOP,WIDTH,HEIGHT.",
        )
    if not cards:
        return None
    mask = np.pad(max((mask for _, mask in cards), key=np.sum), 1)
    _, half, _, (x, y) = cv2.minMaxLoc(cv2.distanceTransform(mask, cv2.DIST_C, 3))
    half, scale = int(min(0.8 * half, len(mask) / 5)), 2 * STEP
    return (x - 1 - half) * scale, (y - 1 - half) * scale, 2 * half * scale, 2 * half * scale


def _is_card_shaped(mask: np.ndarray) -> bool:
    points = cv2.findNonZero(mask)
    sides = np.add(cv2.minAreaRect(points)[1], 1)
    radius = cv2.minEnclosingCircle(points)[1] + 0.5
    is_rectangle = len(points) > 0.87 * sides.prod() and sides.max() < 3 * sides.min()
    return bool(is_rectangle or len(points) > 0.87 * np.pi * radius**2)


def measure_card(view: View, box: Box, reflectance: tuple[float, ...]) -> PanelCalibration:
    capture = view.exposure.capture
    left, top, width, height = (value // STEP for value in box)
    window = np.s_[..., top : top + height, left : left + width]
    covered = view.covered[window]
    if min(width, height) < 4 or covered.shape != (height, width) or not covered.all():
        raise CalibrationError(
            f"The region {','.join(map(str, box))} is under 8 pixels wide, or not in every band",
            "Choose LEFT,TOP,WIDTH,HEIGHT inside the card, as an overlay of this capture shows it.",
        )
    patches = view.radiance[window]
    if patches[capture.index(RED_EDGE_NM)].mean() > 2.2 * patches[capture.index(668)].mean():
        raise CalibrationError(
            f"The card's region in {capture.first.path.name} holds a leaf", "Keep the card clear."
        )
    clipped = np.zeros_like(patches) if view.saturated is None else view.saturated[window]
    return calibrate(capture, list(patches), clipped.mean(axis=(1, 2)).tolist(), reflectance, "")


def flat_field(exposure: Exposure) -> tuple[np.ndarray, ...]:
    """How the light falls on a plain sheet in each lens's view, against the frame's median."""
    fields = []
    for index, (band, image) in enumerate(
        zip(exposure.capture.bands, exposure.radiance, strict=True)
    ):
        smooth = cv2.GaussianBlur(cv2.medianBlur(shrink(image, 8), 3), (0, 0), 1)
        light, level = cv2.resize(smooth, image.shape[::-1]), float(np.median(smooth))
        clipped = exposure.saturated[index]
        fault = ""
        if clipped is not None and np.mean(clipped > 0) > 0.001:
            fault = "saturated"
        elif smooth.min() < max(0.2 * level, 0.3 * threshold("too_dim") * radiance_per_count(band)):
            fault = "too dim in places"
        elif np.mean(abs(cv2.blur(image, (5, 5)) / light - 1) > 0.1) > 0.005:
            fault = "not plain"
        if fault:
            raise CalibrationError(
                f"The flat field {band.path} is {fault}",
                "Fill the whole frame with one plain, matt sheet, and expose it well.",
            )
        fields.append(light / level)
    return tuple(fields)
