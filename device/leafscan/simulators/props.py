"""Flat things to lay before the simulated camera: leaves, cards and a panel with its QR."""

from dataclasses import dataclass

import cv2
import numpy as np
import zxingcpp

WAVELENGTHS = (475, 560, 668, 842, 717)  # in file order, as are all per-band values here
PANEL_CODE = "RP06-0000001-SM_04005001000490"
PANEL_REFLECTANCE = tuple(np.interp(WAVELENGTHS, (400, 1000), (0.5, 0.49)).tolist())
PX_PER_MM = 3
BLACK = (0.025,) * 5
WHITE = (0.85,) * 5
SOIL = (0.07, 0.11, 0.16, 0.25, 0.19)


@dataclass(frozen=True)
class Pose:
    """The centre in metres from the red-edge lens: x right, y down, z away."""

    x: float
    y: float
    z: float
    turn_deg: float = 0.0  # in its own plane
    tilt_deg: float = 0.0  # about its own long axis


@dataclass(frozen=True)
class Prop:
    pose: Pose
    reflectance: tuple[float, ...]
    pattern: np.ndarray  # scales the reflectance, at PX_PER_MM
    cover: np.ndarray  # 1 inside the outline
    spad: float | None = None  # set for leaves

    @property
    def area_cm2(self) -> float:
        return float(self.cover.sum()) / PX_PER_MM**2 / 100


def leaf_reflectance(spad: float) -> tuple[float, ...]:
    """Each band against chlorophyll, after the ANGERS leaves (Jacquemoud et al. 2003)."""
    floor, span, rate = np.array(
        [
            [0.044, 0.050, 0.045, 0.560, 0.110],
            [0.167, 0.370, 0.444, -0.140, 0.360],
            [0.151, 0.048, 0.172, 0.012, 0.0185],
        ]
    )
    return tuple((floor + span * np.exp(-rate * spad)).tolist())


def mottling(rng: np.random.Generator, shape: tuple[int, ...], grain: int) -> np.ndarray:
    """Smooth noise of about unit spread, in blobs `grain` pixels wide."""
    coarse = rng.standard_normal((shape[0] // grain + 2, shape[1] // grain + 2), np.float32)
    return cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC)


def leaf(
    pose: Pose,
    spad: float,
    length_mm: float = 60,
    width_mm: float = 32,
    reflectance: tuple[float, ...] | None = None,
) -> Prop:
    """A pointed leaf with veins. A tilted one is dimmer, since it sees less of the light."""
    along = np.linspace(-1.05, 1.05, round(1.05 * length_mm * PX_PER_MM), dtype=np.float32)
    across = np.linspace(-1.1, 1.1, round(1.1 * width_mm * PX_PER_MM), dtype=np.float32)[:, None]
    outline = np.maximum(1 - along**2, 0) ** 0.7
    cover = np.clip((outline - np.abs(across)) * width_mm * PX_PER_MM / 2, 0, 1)
    veins = np.exp(-((across * 22) ** 2)) + 0.4 * np.cos(9 * (along - 0.5 * abs(across))) ** 30
    blotches = mottling(np.random.default_rng(round(spad * 100)), cover.shape, 14)
    pattern = 1 + 0.1 * veins + 0.015 * blotches
    light = (1 + np.cos(np.radians(pose.tilt_deg))) / 2
    colour = tuple(float(light * value) for value in reflectance or leaf_reflectance(spad))
    return Prop(pose, colour, pattern / np.average(pattern, weights=cover), cover, spad)


def card(pose: Pose, reflectance: tuple[float, ...], width_mm: int, height_mm: int) -> Prop:
    plain = np.ones((height_mm * PX_PER_MM, width_mm * PX_PER_MM), np.float32)
    return Prop(pose, reflectance, plain, plain)


def code_pattern(text: str, side_mm: int) -> np.ndarray:
    """A QR code in a 10 mm white border, as reflectance."""
    barcode = zxingcpp.create_barcode(text, zxingcpp.BarcodeFormat.QRCode)
    modules = np.array(zxingcpp.write_barcode_to_image(barcode, add_quiet_zones=False))
    side = (side_mm * PX_PER_MM,) * 2
    dark = 1 - cv2.resize(modules.astype(np.float32), side, interpolation=cv2.INTER_AREA) / 255
    return 0.8 - 0.75 * np.pad(dark, 10 * PX_PER_MM)


def label(pose: Pose, text: str, side_mm: int = 40) -> Prop:
    pattern = code_pattern(text, side_mm)
    return Prop(pose, (1.0,) * 5, pattern, np.ones_like(pattern))


def panel(pose: Pose, code: str = PANEL_CODE) -> Prop:
    """A version 6 panel, 242 by 112 mm: the QR on the left, the grey square on the right."""
    pattern = np.full((242 * PX_PER_MM, 112 * PX_PER_MM), 0.05, np.float32)
    printed = code_pattern(code, 82)
    edge, square = 5 * PX_PER_MM, np.array([137, 237, 6, 106]) * PX_PER_MM
    pattern[edge : edge + len(printed), edge : edge + len(printed)] = printed
    pattern[square[0] : square[1], square[2] : square[3]] = 0.5
    pattern = np.ascontiguousarray(np.rot90(pattern)) / 0.5
    return Prop(pose, PANEL_REFLECTANCE, pattern, np.ones_like(pattern))
