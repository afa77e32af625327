"""Finding a 24-patch colour card: flat squares on a lattice, in the card's order of colours."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

# The classic ColorChecker in sRGB, as its maker publishes it: four rows of six, greys last.
_SRGB = (
    "735244 c29682 627a9d 576c43 8580b1 67bdaa "
    "d67e2c 505ba6 c15a63 5e3c6c 9dbc40 e0a32e "
    "383d96 469449 af363c e7c71f bb5695 0885a1 "
    "f3f3f2 c8c8c8 a0a0a0 7a7a79 555555 343434"
)
PATCHES = np.frombuffer(bytes.fromhex(_SRGB), np.uint8).reshape(24, 3).astype(np.float32)
_CELLS = np.array([(column, row) for row in range(4) for column in range(6)], float)
_TURNS = [
    np.diag(signs)[order]
    for signs in itertools.product((1, -1), repeat=2)
    for order in ([0, 1], [1, 0])
]
_FEWEST = 7  # squares that must show
_MOST = 400  # the largest squares that are tried
_LIKENESS = 0.8


@dataclass(frozen=True)
class Card:
    colours: np.ndarray  # (24, 3) as photographed, NaN outside the frame
    to_image: np.ndarray  # a homography from (column, row) on the card to pixels

    def uncovered_squares(self) -> np.ndarray:
        """(n, 4, 2) corners around the patches, less those that something lies over.

        No two patches are alike, so a green or yellow one that matches a neighbour is under a leaf.
        """
        red, green, blue = self.colours.T
        leafy = (green > 0.8 * red) & (blue < 0.85 * green)
        beside = abs(_CELLS[:, None] - _CELLS).max(axis=2) == 1
        alike = abs(self.colours[:, None] - self.colours).max(axis=2) < 20
        covered = leafy & (beside & alike).any(axis=1)
        corners = 0.55 * np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
        return _project(_CELLS[:, None] + corners, self.to_image)[~covered]


def _project(points: np.ndarray, homography: np.ndarray) -> np.ndarray:
    flat = points.reshape(1, -1, 2).astype(float)
    return cv2.perspectiveTransform(flat, homography).reshape(points.shape)


def find_card(rgb: np.ndarray) -> Card | None:
    """The card may be turned, mirrored, seen at a slant or partly covered."""
    centres, sides = _flat_squares(rgb)
    for cells, points in _lattices(centres, sides):
        seen = _colours_at(rgb, points)
        likeness, placed = max(_placings(cells, seen), key=lambda x: x[0], default=(0, cells))
        if likeness < _LIKENESS:
            continue
        on_card = ((placed >= 0) & (placed < (6, 4))).all(axis=1)
        to_image = cv2.findHomography(placed[on_card].astype(float), points[on_card])[0]
        if to_image is not None:
            spots = np.array(list(itertools.product(np.linspace(-0.2, 0.2, 7), repeat=2)))
            pixels = _colours_at(rgb, _project(_CELLS[:, None] + spots, to_image))
            return Card(np.median(pixels, axis=1), to_image)
    return None


def _colours_at(rgb: np.ndarray, points: np.ndarray) -> np.ndarray:
    x, y = np.moveaxis(points.round().astype(int), -1, 0)
    inside = (x >= 0) & (y >= 0) & (x < rgb.shape[1]) & (y < rgb.shape[0])
    return np.where(inside[..., None], rgb[y * inside, x * inside], np.nan)


def _flat_squares(rgb: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Centres and sides of the patches of even colour that are about square."""
    step = 2 if min(rgb.shape[:2]) > 560 else 1
    small = cv2.resize(rgb, None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA)
    change = cv2.morphologyEx(small, cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8), anchor=(0, 0))
    flat = cv2.inRange(change, (0, 0, 0), (10, 10, 10))
    _, labels, stats, centres = cv2.connectedComponentsWithStats(flat, connectivity=4)
    _, _, width, height, area = stats.T
    likely = (
        (area >= 16)
        & (area > 0.4 * width * height)
        & (abs(width - height) < 0.3 * (width + height))
    )
    found = []
    for label in sorted(np.flatnonzero(likely[1:]) + 1, key=lambda i: -area[i])[:_MOST]:
        left, top, columns, rows, _ = stats[label]
        patch = labels[top : top + rows, left : left + columns] == label
        outline = cv2.findContours(patch.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        short, long = sorted(cv2.minAreaRect(outline[0][0])[1])
        if area[label] > 0.7 * (short + 1) * (long + 1) and long + 1 < 1.8 * (short + 1):
            found.append(label)
    return (centres[found] + 1) * step - 0.5, (np.sqrt(area[found]) + 1) * step


def _lattices(centres: np.ndarray, sides: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Groups of like squares at whole steps from one another, as (cells, centres)."""
    tried = np.zeros(len(centres), bool)
    for seed, (centre, side) in enumerate(zip(centres, sides, strict=True)):
        offsets = centres - centre
        gaps = np.hypot(*offsets.T) / side
        alike = (abs(np.log(sides / side)) < 0.35) & (gaps < 14)
        if tried[seed] or alike.sum() < _FEWEST:
            continue
        near = sorted(np.flatnonzero(alike & (gaps > 0.9) & (gaps < 2.3)), key=lambda i: gaps[i])
        across = [i for i in near if abs(_cosine(offsets[i], offsets[near[0]])) < 0.35]
        if not across:
            continue
        to_image = np.eye(3)
        to_image[:2] = np.c_[offsets[near[0]], offsets[across[0]], centre]
        for reach in (1, 2, 3, 5):  # refitted as it grows, to follow perspective
            exact = _project(centres, np.linalg.pinv(to_image))
            cells = exact.round()
            on = alike & (abs(exact - cells).max(axis=1) < 0.2) & (abs(cells).max(axis=1) <= reach)
            if on.sum() >= _FEWEST:
                refitted = cv2.findHomography(cells[on], centres[on])[0]
                to_image = to_image if refitted is None else refitted
        if on.sum() >= _FEWEST:
            tried |= on
            yield cells[on].astype(int), centres[on]


def _cosine(a: np.ndarray, b: np.ndarray) -> float:
    return float(a @ b / np.sqrt((a @ a) * (b @ b)))


def _placings(cells: np.ndarray, seen: np.ndarray) -> Iterator[tuple[float, np.ndarray]]:
    """Each way to lay the card on the lattice, and how like the card's its colours then are."""
    if np.ptp(np.diff(seen), axis=0).min() < 20:  # all of one hue: tiles, mesh or a bench
        return
    for turn in _TURNS:
        turned = cells @ turn
        turned -= turned.min(axis=0)
        spare = (5, 3) - turned.max(axis=0)
        for shift in itertools.product(*(range(min(0, n), max(0, n) + 1) for n in spare)):
            placed = turned + shift
            on = ((placed >= 0) & (placed < (6, 4))).all(axis=1)
            if on.sum() >= _FEWEST:
                pair = seen[on], PATCHES[placed[on] @ (1, 6)]
                a, b = ((x - x.mean(axis=0)).ravel() + 1e-6 for x in pair)
                # Few squares can look alike by chance.
                yield _cosine(a, b) - 0.7 / on.sum(), placed
