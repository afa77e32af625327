"""Renders RedEdge captures of known leaves, with parallax, distortion, vignette and noise."""

import hashlib
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np

from leafscan.sensors.rededge import lenses, radiometry
from leafscan.sensors.rededge.tags import BandFile, Lens, Vignette
from leafscan.simulators import props
from leafscan.simulators.capture_file import band_bytes
from leafscan.simulators.props import BLACK, Pose, Prop

BLACK_LEVEL = 4800
_MARGIN = 80  # px of the common view beyond the frame that a lens can see


@dataclass(frozen=True)
class Rig:
    model: str = "RedEdge-M"
    serial: str = "RX00-0000001-SM"
    size: tuple[int, int] = (1280, 960)
    focal_px: float = 1450.0
    baselines: np.ndarray = field(default_factory=lambda: lenses.BASELINES)
    drift_px: float = 1.0  # how far each lens has moved since its calibration

    def lens(self, index: int) -> Lens:
        spread = np.random.default_rng(index).uniform(-1, 1, 6)
        return Lens(
            size=self.size,
            focal_px=self.focal_px + 6 * spread[0],
            centre_px=tuple(np.divide(self.size, 2) + 15 * spread[1:3]),
            distortion=(-0.1, 0.15, -0.04, 0.0004, 0.0002),
            rotation_deg=tuple((0.3 * spread[3:] * (index != 1)).tolist()),
        )


@dataclass(frozen=True)
class SceneSpec:
    seed: int
    props: tuple[Prop, ...]  # leaves in reading order
    distance_m: float  # of the ground
    ground: tuple[float, ...] = BLACK
    roughness: float = 0.05  # of the ground: about 0.25 for soil
    irradiance: tuple[float, ...] = (1.1, 1.05, 0.95, 0.6, 0.8)
    white_counts: tuple[float, ...] = (62000,) * 5  # the exposure: what reflectance 1 would read
    light_slope: float = 0.0  # how much brighter the frame's right edge is lit than its middle
    light_sensor: float | None = None  # its reading over the truth; None for no sensor
    position: tuple[float, float, float] | None = None
    rig: Rig = field(default_factory=Rig)


@dataclass(frozen=True)
class Rendered:
    files: tuple[bytes, ...]
    leaves: tuple[Prop, ...]  # with the true `spad`, `area_cm2` and `reflectance`

    def write(self, folder: Path, number: int) -> list[Path]:
        folder.mkdir(parents=True, exist_ok=True)
        paths = [folder / f"IMG_{number:04d}_{band + 1}.tif" for band in range(len(self.files))]
        for path, content in zip(paths, self.files, strict=True):
            path.write_bytes(content)
        return paths


def tray(seed: int, leaves: int = 10, panel: bool = False, distance_m: float = 0.4) -> SceneSpec:
    """Rows of leaves on black at various heights and tilts. A panel lies below them, if asked."""
    rng = np.random.default_rng(seed)
    width, top, height = 0.7 * distance_m, -0.26 * distance_m, 0.52 * distance_m
    laid = []
    if panel:
        middle = top + height - 0.056 if leaves else 0.0
        laid.append(props.panel(Pose(0, middle, distance_m - 0.003)))
        height -= 0.118
    columns = max(1, min(leaves, round(np.sqrt(1.6 * leaves * width / height))))
    rows = -(-leaves // columns)
    for index in range(leaves):
        row, column = divmod(index, columns)
        length = min(0.75 * height / rows, 1.25 * width / columns, 0.1) * rng.uniform(0.8, 1)
        nearer = rng.uniform(0.88, 0.97)
        pose = Pose(
            x=((column + 0.5) / columns - 0.5) * width * nearer,
            y=(top + (row + 0.5) / rows * height) * nearer,
            z=distance_m * nearer,
            turn_deg=90 + rng.uniform(-15, 15),
            tilt_deg=rng.uniform(-25, 25),
        )
        spad = round(rng.uniform(18, 58), 1)
        laid.append(props.leaf(pose, spad, 1000 * length, 1000 * length * rng.uniform(0.45, 0.55)))
    return SceneSpec(seed, tuple(laid), distance_m)


def render(
    spec: SceneSpec, capture_id: str | None = None, time: datetime | None = None
) -> Rendered:
    rng = np.random.default_rng(spec.seed)
    shape = (spec.rig.size[1] + 6 * _MARGIN, spec.rig.size[0] + 6 * _MARGIN)
    grain = sum(props.mottling(rng, shape, size) for size in (5, 17, 60))
    ground = np.exp(spec.roughness / 1.5 * grain)
    raws = [_expose(spec, index, _view(spec, index, ground, rng), rng) for index in range(5)]
    capture_id = capture_id or hashlib.sha256(raws[0].data).hexdigest()[:20]
    files = (band_bytes(_tags(spec, i, capture_id, time), raw) for i, raw in enumerate(raws))
    return Rendered(tuple(files), tuple(prop for prop in spec.props if prop.spad is not None))


def _view(spec: SceneSpec, index: int, ground: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Reflectance as one lens would see it without distortion, far things first."""
    rig = spec.rig
    drift = rng.normal(0, rig.drift_px, 2) * (index != 4)
    camera = lenses.common_camera(rig.size, rig.focal_px)
    camera[:2, 2] += _MARGIN + drift
    size = (rig.size[0] + 2 * _MARGIN, rig.size[1] + 2 * _MARGIN)
    x, y = rig.baselines[index] * rig.focal_px / spec.distance_m + drift - 2 * _MARGIN
    image = cv2.warpAffine(ground, np.array([[1, 0, x], [0, 1, y]]), size) * spec.ground[index]
    for prop in sorted(spec.props, key=lambda prop: -prop.pose.z):
        _draw(image, prop, index, camera @ _placement(prop, rig.baselines[index]))
    return image


def _placement(prop: Prop, baseline: np.ndarray) -> np.ndarray:
    """From the prop's own pixels to metres before the lens."""
    pose = prop.pose
    turn = cv2.Rodrigues(np.radians([0.0, 0.0, pose.turn_deg]))[0]
    tilt = cv2.Rodrigues(np.radians([pose.tilt_deg, 0.0, 0.0]))[0]
    axes = (turn @ tilt)[:, :2] / (1000 * props.PX_PER_MM)
    centre = np.array([pose.x + baseline[0], pose.y + baseline[1], pose.z])
    return np.c_[axes, centre - axes @ (np.array(prop.cover.shape[::-1]) - 1) / 2]


def _draw(image: np.ndarray, prop: Prop, index: int, homography: np.ndarray) -> None:
    rows, columns = prop.cover.shape
    corners = homography @ np.array([[0, columns, columns, 0], [0, 0, rows, rows], [1, 1, 1, 1]])
    corners = corners[:2] / corners[2]
    left, top = np.clip(corners.min(axis=1) - 2, 0, image.shape[::-1]).astype(int)
    right, bottom = np.clip(corners.max(axis=1) + 3, 0, image.shape[::-1]).astype(int)
    if right > left and bottom > top:
        shifted = np.array([[1, 0, -left], [0, 1, -top], [0, 0, 1]]) @ homography
        layers = np.dstack([prop.pattern * prop.cover, prop.cover]).astype(np.float32)
        seen = cv2.warpPerspective(layers, shifted, (right - left, bottom - top))
        window = image[top:bottom, left:right]
        window += seen[..., 0] * prop.reflectance[index] - seen[..., 1] * window


@lru_cache(maxsize=5)
def _rays(lens: Lens, focal_px: float) -> np.ndarray:
    """Where every eighth pixel of the lens, and a rim beyond, looks in the common view."""
    x, y = (radiometry.pixel_centres(length + 16, 8) - 8 for length in lens.size)
    points = np.dstack(np.meshgrid(x, y))
    return lenses.to_common(points, lens, focal_px).reshape(points.shape) + _MARGIN


def _expose(spec: SceneSpec, index: int, view: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    band = _tags(spec, index, "", None)
    rays = cv2.resize(_rays(band.lens, spec.rig.focal_px), None, fx=8, fy=8)[8:-8, 8:-8]
    image = cv2.remap(cv2.GaussianBlur(view, (0, 0), 0.7), rays, None, cv2.INTER_LINEAR)
    image *= np.linspace(1 - spec.light_slope, 1 + spec.light_slope, image.shape[1], dtype="f4")
    image *= cv2.resize(radiometry.falloff(band.vignette, band.lens.size, 4), band.lens.size)
    image *= spec.irradiance[index] / np.pi / radiometry.row_gain(band, 1)
    image += np.sqrt(8 * image + 1600) * rng.standard_normal(image.shape, np.float32)
    return np.clip(image + (BLACK_LEVEL + 8), 0, 65520).astype(np.uint16) & 0xFFF0


def _tags(spec: SceneSpec, index: int, capture_id: str, time: datetime | None) -> BandFile:
    a1, rig, sensed = 1e-4, spec.rig, spec.light_sensor
    exposure_s = spec.white_counts[index] / 2**16 * a1 * np.pi / spec.irradiance[index]
    reading = {"HorizontalIrradiance": 100 * sensed * spec.irradiance[index]} if sensed else {}
    return BandFile(
        path=Path(),
        capture_id=capture_id,
        model=rig.model,
        serial=rig.serial,
        firmware=(7, 5, 0),
        rig_index=index,
        wavelength_nm=props.WAVELENGTHS[index],
        clock=time,
        position=spec.position,
        exposure_s=round(exposure_s, 9),
        gain=1.0,
        black_level=BLACK_LEVEL,
        radiometric=(a1, 1e-8, 5e-6),
        vignette=Vignette((-2e-5, -3e-7, 0, 0, 0, 0), (rig.size[0] * 0.48, rig.size[1] * 0.51)),
        lens=rig.lens(index),
        panel_albedo=None,
        light_sensor=reading,
        simulated=True,
    )
