"""A MicaSense panel: found by its QR in each band's own view, so it needs no alignment."""

from dataclasses import dataclass

import cv2
import numpy as np

from leafscan.errors import CalibrationError
from leafscan.sensors.rededge import lenses
from leafscan.sensors.rededge.calibration import (
    GivenReflectance,
    PanelCalibration,
    calibrate,
    given_reflectance,
)
from leafscan.sensors.rededge.capture import GREEN_NM
from leafscan.sensors.rededge.codes import Code, PanelLabel, parse_panel, read_codes
from leafscan.sensors.rededge.radiometry import STEP, Exposure

USED = 0.62  # of the grey square's side: its rim is left out
BRIGHTEST_PAPER = 1.25  # if the label's white reads more, the square has less light than it
_SQUARE = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]], np.float32)
_PATCH = 48


@dataclass(frozen=True)
class Panel:
    """Its own frame is in mm from the QR's centre, turned so that the grey square lies to -x."""

    label: PanelLabel
    corners: tuple[np.ndarray, ...]  # of the QR, in each band's full frame

    @property
    def sizes_mm(self) -> tuple[float, float, float]:
        """Half the square's side, half the QR's, and how far apart their centres are."""
        if self.label.version < 3:
            return 76.2, 42, 143.2
        return (50, 45, 145.8) if self.label.version < 6 else (50, 41, 130.84)

    def place(self, band: int, points_mm: np.ndarray) -> np.ndarray:
        """Points of the panel, in a band's full frame."""
        view = cv2.getPerspectiveTransform(_SQUARE * self.sizes_mm[1], self.corners[band])
        return cv2.perspectiveTransform(points_mm[None].astype(np.float32), view)[0]

    def square(self, band: int, share: float = USED) -> np.ndarray:
        return self.place(band, _SQUARE * self.sizes_mm[0] * share - (self.sizes_mm[2], 0))

    def lid(self, band: int) -> np.ndarray | None:
        """Where an open case has its printed sheet, whose green ink reflects like a leaf."""
        return (
            self.place(band, _SQUARE * (160, 125) - (80, 255)) if self.label.version < 6 else None
        )


def find_panel(exposure: Exposure, codes: list[Code]) -> Panel:
    """`codes` are those of the green band, and at least one is a panel's."""
    labelled = [(code, label) for code in codes if (label := parse_panel(code.text))]
    code, label = max(labelled, key=lambda pair: cv2.contourArea(pair[0].corners))
    green = exposure.capture.index(GREEN_NM)
    unturned = Panel(label, (code.corners,) * len(exposure.raw))
    corners = [
        code.corners if band == green else _corners_in(exposure, band, code, unturned)
        for band in range(len(exposure.raw))
    ]
    # Labels are printed in any of four directions: the square is where its outline shows.
    usual = 0 if 3 <= label.version < 6 else 1
    ways = [Panel(label, tuple(np.roll(c, turns, axis=0) for c in corners)) for turns in range(4)]
    scores = [_outline_contrast(way, exposure, green) for way in ways]
    scores[usual] = 1.5 * scores[usual] + 0.1
    return ways[int(np.argmax(scores))]


def _corners_in(exposure: Exposure, index: int, green_code: Code, panel: Panel) -> np.ndarray:
    capture = exposure.capture
    band, green = capture.bands[index], capture.bands[capture.index(GREEN_NM)]
    for code in read_codes(exposure.raw[index], band.black_level):
        if code.text == green_code.text:
            return code.corners
    if not (lenses.has_known_baseline(band) and lenses.has_known_baseline(green)):
        raise CalibrationError(
            f"The panel's QR code cannot be read in {band.path.name}",
            "Keep the whole panel near the middle of the frame, evenly lit and not overexposed.",
        )
    # The code's size gives its distance, and so its place in this lens.
    focal_px = lenses.common_focal_px(capture)
    corners = lenses.to_common(green_code.corners, green.lens, focal_px)
    px_per_m = cv2.arcLength(corners, True) / (8 * panel.sizes_mm[1] / 1000)
    apart_m = lenses.BASELINES[band.rig_index] - lenses.BASELINES[green.rig_index]
    return lenses.from_common(corners + apart_m * px_per_m, band.lens, focal_px).astype(np.float32)


def cut_out(image: np.ndarray, corners: np.ndarray) -> np.ndarray:
    """A quadrangle of a shrunken image, given in the full frame, as a square. NaN outside."""
    frame = (_SQUARE + 1) * (_PATCH - 1) / 2
    view = cv2.getPerspectiveTransform(frame, ((corners + 0.5) / STEP - 0.5).astype(np.float32))
    flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
    return cv2.warpPerspective(image, view, (_PATCH, _PATCH), flags=flags, borderValue=np.nan)


def _outline_contrast(panel: Panel, exposure: Exposure, band: int) -> float:
    """How plain the inside is, against the step to the outside on three of the four sides."""
    log = np.log(cut_out(exposure.radiance[band], panel.square(band, 1.25)) + 1e-9)
    inside = log[12:-12, 12:-12]
    if np.isnan(inside).mean() > 0.5:
        return 0.0
    sides = np.array([log[:4, 12:-12], log[-4:, 12:-12], log.T[:4, 12:-12], log.T[-4:, 12:-12]])
    steps = np.nan_to_num(np.abs(np.nanmean(inside) - sides.mean(axis=2)).max(axis=1), nan=1)
    return float(np.sort(steps)[1] / (1 + 5 * np.nanstd(inside)))


def measure_panel(exposure: Exposure, panel: Panel, given: GivenReflectance) -> PanelCalibration:
    capture, label = exposure.capture, panel.label
    reflectance = given_reflectance(given, capture) or _own_reflectance(exposure, label)
    patches, clipped = [], []
    for index, image in enumerate(exposure.radiance):
        patch = cut_out(image, panel.square(index))
        if np.isnan(patch).mean() > 0.5:
            raise CalibrationError(
                f"The panel's grey square is outside {capture.bands[index].path.name}",
                "Hold the panel nearer the middle of the frame.",
            )
        patches.append(np.nan_to_num(patch, nan=float(np.nanmean(patch))))
        mask = exposure.saturated[index]
        seen = np.zeros(1) if mask is None else cut_out(mask.astype("f4"), panel.square(index))
        clipped.append(float(np.mean(seen > 0)))
    result = calibrate(capture, patches, clipped, reflectance, label.serial)
    green = capture.index(GREEN_NM)
    paper = np.nanpercentile(cut_out(exposure.radiance[green], panel.corners[green]), 85)
    own = (
        float(np.interp(GREEN_NM, *np.transpose(label.line))) if label.line else reflectance[green]
    )
    if paper / result.radiance[green] * own > BRIGHTEST_PAPER:
        raise CalibrationError(
            f"The grey square of panel {label.serial} is shaded: its label has more light",
            "Stand so that no shadow falls on the panel.",
        )
    return result


def _own_reflectance(exposure: Exposure, label: PanelLabel) -> tuple[float, ...]:
    capture = exposure.capture
    if label.line:
        return tuple(np.interp(capture.wavelengths, *np.transpose(label.line)).tolist())
    if len(tagged := [b.panel_albedo for b in capture.bands if b.panel_albedo]) == len(
        capture.bands
    ):
        return tuple(tagged)
    raise CalibrationError(
        f"Panel {label.serial} does not carry its reflectance in its QR code",
        "Give the values of its certificate: --panel-reflectance "
        + ",".join(f"{nm:g}=R" for nm in capture.wavelengths),
    )
