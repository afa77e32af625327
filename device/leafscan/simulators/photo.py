"""Rendered photos with known answers. They test the code, and say nothing of real plants."""

from dataclasses import dataclass

import cv2
import numpy as np

from leafscan.sensors.photo_card import PATCHES

_SPAD = (0, 15, 30, 45, 60)
_SPAD_RGB = ((215, 190, 50), (165, 175, 55), (100, 145, 50), (60, 105, 42), (38, 72, 36))


@dataclass(frozen=True)
class RenderedPhoto:
    rgb: np.ndarray
    labels: np.ndarray  # the true regions, in reading order
    spad: tuple[float, ...] = ()


def leaf_colour(spad: float) -> np.ndarray:
    return np.array([np.interp(spad, _SPAD, channel) for channel in np.transpose(_SPAD_RGB)])


class _Canvas:
    def __init__(self, seed: int, size: tuple[int, int], backdrop: tuple[int, int, int]) -> None:
        self.rng = np.random.default_rng(seed)
        self.rgb = np.empty((size[1], size[0], 3), np.uint8)
        self.rgb[:] = backdrop
        self.labels = np.zeros(self.rgb.shape[:2], np.uint8)

    def leaf(self, base: complex, reach: complex, slim: float, rgb: np.ndarray, label: int) -> None:
        """A blade from `base` to `base + reach`, as x + iy, `slim` times as wide as it is long."""
        along = np.linspace(0, 1, 24)
        edge = along + 0.5j * slim * np.sin(np.pi * along**0.85)
        points = base + reach * np.concatenate([edge, edge[::-1].conj()])
        outline = np.c_[points.real, points.imag].round().astype(np.int32)
        cv2.fillPoly(self.rgb, [outline], rgb.tolist())
        cv2.fillPoly(self.labels, [outline], label)
        tip = base + 0.85 * reach
        ends = outline[0].tolist(), (round(tip.real), round(tip.imag))
        cv2.line(self.rgb, *ends, (rgb + 18).tolist())

    def photo(self, spad: tuple[float, ...] = ()) -> RenderedPhoto:
        grain = self.rng.integers(0, 5, self.rgb.shape, np.uint8)
        return RenderedPhoto(cv2.add(cv2.blur(self.rgb, (2, 2)), grain), self.labels, spad)


def leaves_on_sheet(
    seed: int,
    spad: tuple[float, ...] | None = None,
    card: bool = False,
    backdrop: tuple[int, int, int] = (225, 225, 225),
) -> RenderedPhoto:
    """Up to eight leaves in rows of four, and below them a colour card if asked."""
    canvas = _Canvas(seed, (800, 600), backdrop)
    spad = tuple(canvas.rng.uniform(5, 58, 4).round(1).tolist()) if spad is None else spad
    for index, value in enumerate(spad):
        reach = canvas.rng.uniform(130, 170) * np.exp(1j * canvas.rng.uniform(-2.1, -1.1))
        centre = complex(110 + index % 4 * 190, 110 + index // 4 * 195)
        canvas.leaf(centre - reach / 2, reach, 0.5, leaf_colour(value), index + 1)
    if card:
        canvas.rgb[425:581, 285:513] = 25
        for index, patch in enumerate(PATCHES):
            top, left = 434 + index // 6 * 36, 294 + index % 6 * 36
            canvas.rgb[top : top + 30, left : left + 30] = patch - 2
    return canvas.photo(spad)


def potted_plant(seed: int, water_pct: float, view: int = 0) -> RenderedPhoto:
    """A sapling from one side. By construction, drier leaves are paler, yellower and droop."""
    canvas = _Canvas(seed, (360, 480), (222, 224, 226))
    dryness = float(np.clip((75 - water_pct) / 35, 0, 1))
    colour = leaf_colour(52 - 32 * dryness) + 22 * dryness + canvas.rng.normal(0, 1.5, 3)
    pot = np.array([(130, 385), (230, 385), (215, 470), (145, 470)])
    cv2.fillPoly(canvas.rgb, [pot], (150, 85, 95))
    height = int(canvas.rng.integers(230, 290))
    for image, ink in (canvas.rgb, colour.tolist()), (canvas.labels, 1):
        cv2.line(image, (180, 383), (180, 385 - height), ink, 4)
    for index, level in enumerate(np.linspace(300, 385 - height, 11)):
        turn = 2.4 * index + view * np.pi / 4
        pitch = canvas.rng.normal(1.3 * dryness - 0.7, 0.15)
        reach = complex(np.cos(pitch) * np.cos(turn), np.sin(pitch)) * canvas.rng.uniform(75, 105)
        shade = canvas.rng.uniform(0.9, 1.1)
        canvas.leaf(complex(180, level), reach, 0.42 - 0.15 * dryness, colour * shade, 1)
    return canvas.photo()


def canopy(seed: int, spad: float) -> RenderedPhoto:
    """Cereal leaves over soil, from above, a few of them yellow."""
    canvas = _Canvas(seed, (320, 320), (0, 0, 0))
    clods = cv2.resize(canvas.rng.uniform(0.6, 1.3, (64, 64)), (320, 320))
    canvas.rgb[:] = clods[..., None] * (125, 100, 78)
    for index in range(130):
        reach = canvas.rng.uniform(50, 110) * np.exp(2j * np.pi * canvas.rng.random())
        colour = leaf_colour(spad if index % 25 else 0) * canvas.rng.uniform(0.85, 1.12)
        canvas.leaf(complex(*canvas.rng.uniform(0, 320, 2)), reach, 0.09, colour, 1)
    return canvas.photo((spad,))
