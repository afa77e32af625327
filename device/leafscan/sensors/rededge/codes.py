"""QR codes in a frame: a calibration panel's, or a plot's label."""

import re
from dataclasses import dataclass

import cv2
import numpy as np
import zxingcpp

from leafscan.sensors.rededge.radiometry import shrink

_PANEL = re.compile(r"(RP(\d\d)-\d+-[A-Za-z]+)(?:_(\d{4})(\d{3})(\d{4})(\d{3}))?", re.ASCII)


@dataclass(frozen=True)
class Code:
    text: str
    corners: np.ndarray  # (4, 2), clockwise from the code's own top left


@dataclass(frozen=True)
class PanelLabel:
    serial: str
    version: int
    line: tuple[tuple[float, float], ...]  # two (nm, reflectance) points; none before version 4


def parse_panel(text: str) -> PanelLabel | None:
    if not (match := _PANEL.match(text)):
        return None
    line: tuple[tuple[float, float], ...] = ()
    if match[3] and int(match[3]) < int(match[5]) and int(match[4]) and int(match[6]):
        line = tuple((float(match[i]), int(match[i + 1]) / 1000) for i in (3, 5))
    return PanelLabel(match[1], int(match[2]), line)


def read_codes(raw: np.ndarray, black_level: float) -> list[Code]:
    sample = raw[::16, ::16].ravel()
    white = float(np.partition(sample, -sample.size // 200)[-sample.size // 200])
    scale = 230 / max(white - black_level, 256)
    image = cv2.convertScaleAbs(raw, alpha=scale, beta=-black_level * scale)
    # A code close to the lens is out of focus, and reads better when shrunk.
    for step in (1, 2):
        found = zxingcpp.read_barcodes(
            shrink(image, step),
            formats=zxingcpp.BarcodeFormat.QRCode,  # type: ignore[arg-type]
            try_rotate=False,
            try_downscale=False,
        )
        if found:
            return [Code(code.text, step * _corners(code.position) - 0.5) for code in found]
    return []


def _corners(at: zxingcpp.Position) -> np.ndarray:
    points = (at.top_left, at.top_right, at.bottom_right, at.bottom_left)
    return np.array([(point.x, point.y) for point in points], np.float32)
