"""Dividing a photo's foliage into regions: loose leaves, plants, one held leaf, or a canopy."""

import cv2
import numpy as np

from leafscan.measure.photo_foliage import Foliage, is_plain, rim_share
from leafscan.measure.regions import label_leaves, reading_order

_MOST_PIECES = 400  # more than this is a canopy
_SPECK = 0.012  # of a typical piece's area
_SURE = 0.15  # the share of a piece that must be foliage beyond doubt
_HOLE = 0.004  # of the area of the piece around it
_UNLIKE = 20  # a distance in CIELAB
_SPLIT_PIXELS = 12_000


def find_regions(foliage: Foliage, wanted: str) -> tuple[np.ndarray, str]:
    """Labels, and their scale: leaf or canopy.

    Asked for leaves, it gives a canopy where there are no whole leaves to tell apart, and the one
    leaf where that fills the middle of the frame with other foliage at the edges.
    """
    mask = foliage.mask
    if wanted == "canopy":
        return mask.astype(np.int32), "canopy"
    if wanted == "held":
        return _held_leaf(foliage).astype(np.int32), "leaf"
    count, pieces, stats, _ = cv2.connectedComponentsWithStats(mask)
    area = stats[:, cv2.CC_STAT_AREA]
    area[0] = 0
    by_size = np.sort(area)
    typical = by_size[np.searchsorted(by_size.cumsum(), area.sum() / 2)]
    keep = area >= max(_SPECK * min(typical, mask.size / 40), 12, mask.size / 60_000)
    sure = np.bincount(pieces[foliage.sure & (mask > 0)], minlength=count)
    if not sure[keep].any():
        return np.zeros_like(pieces), "leaf"
    cut = np.bincount(_frame_edge(pieces), minlength=count) > 0
    main = (area * keep).argmax()
    plain = is_plain(foliage)
    runs_out = area[cut].sum() > area.sum() / 3
    too_thin = keep.sum() >= 6 and rim_share(mask) > 0.5
    keep &= sure > _SURE * area
    portrait = keep[main] and area[main] > 0.5 * area.sum() and _is_portrait(pieces == main)
    if portrait:
        keep &= ~cut
        keep[main] = True
        if not plain:
            return _subject(pieces, keep, main, area), "leaf"
    elif keep.sum() > _MOST_PIECES or ((runs_out or too_thin) and not plain):
        return mask.astype(np.int32), "canopy"
    labels, used = np.zeros_like(pieces), 0
    for piece in np.flatnonzero(keep):
        left, top, width, height, _ = stats[piece]
        window = np.s_[top : top + height, left : left + width]
        whole = _without_pinholes(pieces[window] == piece)
        # In a close-up, the frame gives lobes the simple outline of whole leaves.
        parts = whole.astype(np.int32) if portrait and cut[piece] else _touching_leaves(whole)
        np.copyto(labels[window], parts + used, where=parts > 0)
        used += int(parts.max())
    return reading_order(labels) if used > 1 else labels, "leaf"


def _frame_edge(image: np.ndarray) -> np.ndarray:
    return np.concatenate([image[0], image[-1], image[:, 0], image[:, -1]])


def _depth(mask: np.ndarray) -> np.ndarray:
    return cv2.distanceTransform(mask.view(np.uint8), cv2.DIST_L2, 3)


def _subject(pieces: np.ndarray, keep: np.ndarray, main: np.intp, area: np.ndarray) -> np.ndarray:
    """The main piece and those close by as one region, since a stalk is easily missed."""
    reach = np.ones((1 + max(pieces.shape) // 16,) * 2, np.uint8)
    near = np.zeros_like(keep)
    near[pieces[cv2.dilate((pieces == main).view(np.uint8), reach) > 0]] = True
    apart = keep & ~near & (area > 0.1 * area[main])
    labels = np.where(apart, 1 + apart.cumsum(), 0).astype(np.int32).take(pieces)
    labels[_without_pinholes((keep & near).take(pieces))] = 1
    return reading_order(labels) if apart.any() else labels


def _is_portrait(main: np.ndarray) -> bool:
    """Whether the largest piece is one broad thing in the middle of the frame."""
    rows, columns = main.shape
    middle = main[rows // 3 : rows - rows // 3, columns // 3 : columns - columns // 3]
    if middle.mean() < 0.45 or _frame_edge(main).mean() > 0.6:
        return False
    if rim_share(main.view(np.uint8)) * min(rows, columns) > 45:  # a mat of narrow leaves
        return False
    return bool(_depth(_without_pinholes(main[::2, ::2])).max() > 0.03 * min(rows, columns))


def _without_pinholes(piece: np.ndarray) -> np.ndarray:
    """Spots and glints belong to the leaf. Gaps between leaves are larger, and stay."""
    filled = piece.astype(np.uint8)
    outlines, family = cv2.findContours(filled, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    largest = _HOLE * cv2.countNonZero(filled)
    holes = [
        outline
        for index, outline in enumerate(outlines)
        if family[0, index, 3] >= 0 and cv2.contourArea(outline) < largest
    ]
    return cv2.fillPoly(filled, holes, 1).view(bool)


def _solidity(mask: np.ndarray) -> float:
    outlines = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    hull = cv2.contourArea(cv2.convexHull(np.concatenate(outlines[0])))
    return sum(map(cv2.contourArea, outlines[0])) / max(hull, 1)


def _touching_leaves(piece: np.ndarray) -> np.ndarray:
    """Split a piece only into parts that each look like a leaf: lobes and plants stay whole."""
    whole = piece.astype(np.int32)
    step = int(np.ceil(np.sqrt(piece.size / _SPLIT_PIXELS)))
    small = piece[::step, ::step]
    if small.sum() < 600 or _solidity(small) > 0.93:
        return whole
    parts = label_leaves(small, 0.03 * small.sum())
    numbers = range(1, parts.max() + 1)
    if len(numbers) < 2 or any(_solidity(parts == number) < 0.78 for number in numbers):
        return whole
    return _nearest(parts).repeat(step, 0).repeat(step, 1)[: len(piece), : piece.shape[1]] * piece


def _nearest(seeds: np.ndarray) -> np.ndarray:
    """Every pixel takes the label of the nearest labelled one."""
    _, nearest = cv2.distanceTransformWithLabels(
        (seeds == 0).view(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    return seeds[seeds > 0][nearest - 1]


def _held_leaf(foliage: Foliage) -> np.ndarray:
    """Flood from the middle and from the frame's edge: they meet at the leaf's outline."""
    mask = _without_pinholes(foliage.mask > 0)
    if not mask.any() or min(mask.shape) < 8:
        return mask
    depth = _depth(np.pad(mask, 1))[1:-1, 1:-1]
    rows, columns = (np.exp(-(np.linspace(-2, 2, side) ** 2)) for side in mask.shape)
    y, x = np.unravel_index((depth * rows[:, None] * columns).argmax(), mask.shape)
    radius = int(min(0.8 * depth[y, x], min(mask.shape) / 9))
    heart = cv2.circle(np.zeros(mask.shape, np.uint8), (int(x), int(y)), radius, 1, -1) > 0
    veinless = cv2.medianBlur(foliage.rgb, max(mask.shape) // 140 * 2 + 3)
    behind = np.ones_like(mask)
    if _frame_edge(mask).mean() < 0.4:  # what reaches the edge may then be the leaf's own tips
        lab = cv2.cvtColor(veinless, cv2.COLOR_RGB2Lab) * np.array((0.4, 1, 1), np.float32)
        behind = np.linalg.norm(lab - np.median(lab[heart], axis=0), axis=2) > _UNLIKE
    behind[2:-2, 2:-2] = False
    seeds = np.where(heart, 1, 2 * (behind | (_depth(~mask) > 3))).astype(np.int32)
    inside = cv2.watershed(veinless * mask[..., None], seeds) == 1
    pieces = cv2.connectedComponents(cv2.dilate(inside.view(np.uint8), None) & mask)[1]
    return _without_pinholes(mask & (pieces == pieces[y, x]))
