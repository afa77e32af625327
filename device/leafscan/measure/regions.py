"""From a foliage mask to numbered leaves."""

import cv2
import numpy as np

NECK = 0.72  # two bodies are two leaves if they meet at less than this share of the thinner one
WEDGE = 1.025  # or if an edge divides them and they leave wedges free in their common hull
WORKING_PIXELS = 400_000  # larger masks are split at a lower resolution


def label_leaves(
    mask: np.ndarray, min_area: float, edges: np.ndarray | None = None, step: int = 1
) -> np.ndarray:
    """Number the leaves of a boolean mask in reading order, splitting those that touch.

    `edges` marks pixels where colour or brightness steps. A midrib or a blotch makes such an
    edge too, so it divides only where the outline agrees. Splitting looks at every `step`th pixel.
    """
    step = max(step, int(np.ceil(np.sqrt(mask.size / WORKING_PIXELS))))
    small = mask[::step, ::step]
    cuts = np.zeros_like(small) if edges is None else edges[::step, ::step]
    labels = _split(small, cuts, min_area / step**2)
    if step > 1:
        grown = np.where(labels > 0, labels, cv2.dilate(labels.astype(np.float32), None))
        labels = grown.astype(np.int32).repeat(step, 0).repeat(step, 1)
        labels = labels[: mask.shape[0], : mask.shape[1]] * mask
    return reading_order(labels)


def _split(mask: np.ndarray, cuts: np.ndarray, min_area: float) -> np.ndarray:
    mask, cuts = np.pad(mask, 1), np.pad(cuts & mask, 1)
    where = np.flatnonzero(mask)
    labels = np.zeros(mask.shape, np.int32)
    if where.size:
        outline = cv2.distanceTransform(mask.view(np.uint8), cv2.DIST_L2, 5)
        inner = cv2.distanceTransform((mask & ~cuts).view(np.uint8), cv2.DIST_L2, 5)
        height = cv2.blur(inner + 0.01 * outline, (3, 3)) * mask
        basin, tops = _climb(height, where)
        labels.ravel()[where] = basin + 1
        first, second, at = _borders(labels, where)
        body = _join_wide_necks(height.ravel()[tops], first, second, height.ravel()[at])
        labels.ravel()[where] = body[basin] + 1
        leaf = _join_parts(labels, where, cuts, outline, min_area)
        labels.ravel()[where] = leaf[labels.ravel()[where]]
    return labels[1:-1, 1:-1]


def _climb(height: np.ndarray, where: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Send each pixel uphill. Returns its basin, and each basin's top as a flat index."""
    flat, width = height.ravel(), height.shape[1]
    best, goal = flat[where], where
    for offset in (1, width - 1, width, width + 1, -1, -width + 1, -width, -width - 1):
        neighbour = flat[where + offset]
        higher = neighbour >= best if offset > 0 else neighbour > best
        goal = goal + higher * (where + offset - goal)
        best = np.maximum(best, neighbour)
    rank = np.empty(flat.size, np.intp)
    rank[where] = np.arange(where.size)
    parent = rank[goal]
    while not np.array_equal(above := parent[parent], parent):
        parent = above
    is_top = goal == where
    return (np.cumsum(is_top) - 1)[parent], where[is_top]


def _borders(labels: np.ndarray, where: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Every place where two labels meet: both labels less one, and the flat index."""
    flat = labels.ravel()
    own = flat[where]
    found = []
    for offset in (1, labels.shape[1]):
        other = flat[where + offset]
        meet = np.flatnonzero((other != own) & (other > 0))
        found.append(np.stack([own[meet] - 1, other[meet] - 1, where[meet]]))
    first, second, at = np.concatenate(found, axis=1)
    return np.minimum(first, second), np.maximum(first, second), at


def _root(parent: list[int], item: int) -> int:
    while parent[item] != item:
        parent[item] = parent[parent[item]]
        item = parent[item]
    return item


def _join_wide_necks(
    peaks: np.ndarray, first: np.ndarray, second: np.ndarray, heights: np.ndarray
) -> np.ndarray:
    """Merge basins, from the highest pass down. Returns the body of each basin."""
    order = np.argsort(-heights, kind="stable")
    _, highest = np.unique((first * peaks.size + second)[order], return_index=True)
    passes = order[np.sort(highest)]
    parent, peak = list(range(peaks.size)), peaks.tolist()
    for a, b, neck in zip(*(v[passes].tolist() for v in (first, second, heights)), strict=True):
        low, high = sorted((_root(parent, a), _root(parent, b)), key=peak.__getitem__)
        if neck + 0.5 >= NECK * peak[low]:
            parent[low] = high
    return np.unique([_root(parent, item) for item in range(peaks.size)], return_inverse=True)[1]


def _join_parts(
    labels: np.ndarray, where: np.ndarray, cuts: np.ndarray, outline: np.ndarray, min_area: float
) -> np.ndarray:
    """Merge bodies that are parts of one leaf. Returns the new label of each, 0 for specks."""
    own = labels.ravel()[where] - 1
    area = np.bincount(own).tolist()
    first, second, at = _borders(labels, where)
    pairs, pair, length = np.unique(
        first * len(area) + second, return_inverse=True, return_counts=True
    )
    near_cut = cv2.dilate(cuts.view(np.uint8), None).ravel()[at]
    divided = np.bincount(pair, near_cut) / length
    neck, thickness = np.zeros(pairs.size, np.float32), np.zeros(len(area), np.float32)
    np.maximum.at(neck, pair, outline.ravel()[at])
    np.maximum.at(thickness, own, outline.ravel()[where])
    hulls = _hulls(labels, len(area))
    parent = list(range(len(area)))
    for index in np.argsort(-length, kind="stable").tolist():
        ends = (_root(parent, body) for body in divmod(int(pairs[index]), len(area)))
        a, b = sorted(ends, key=area.__getitem__)
        if a == b:
            continue
        both = cv2.convexHull(np.concatenate([hulls[a], hulls[b]]))
        if area[a] >= max(min_area, 0.04 * area[b]):
            if neck[index] + 0.5 < NECK * min(thickness[a], thickness[b]):
                continue
            apart = cv2.contourArea(hulls[a]) + cv2.contourArea(hulls[b]) + 0.5 * length[index]
            shared = cv2.intersectConvexConvex(hulls[a], hulls[b])[0]
            if divided[index] > 0.6 and cv2.contourArea(both) > WEDGE * (apart - max(shared, 0)):
                continue
        parent[a], hulls[b] = b, both
        area[b] += area[a]
        thickness[b] = max(thickness[a], thickness[b])
    roots = np.array([_root(parent, body) for body in range(len(area))])
    return np.concatenate([[0], np.where(np.array(area)[roots] >= min_area, roots + 1, 0)])


def _rims(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The label and (x, y) of each pixel that begins or ends a run along a row."""
    rim = np.ones(labels.shape, bool)
    rim[:, 1:-1] = (labels[:, 1:-1] != labels[:, 2:]) | (labels[:, 1:-1] != labels[:, :-2])
    at = np.flatnonzero(rim & (labels > 0))
    return labels.ravel()[at], np.stack(np.divmod(at, labels.shape[1])[::-1], axis=1)


def _hulls(labels: np.ndarray, count: int) -> list[np.ndarray]:
    owner, points = _rims(labels)
    ends = np.cumsum(np.bincount(owner - 1, minlength=count))[:-1]
    groups = np.split(points[np.argsort(owner, kind="stable")].astype(np.float32), ends)
    return [cv2.convexHull(group) for group in groups]


def pixel_boxes(labels: np.ndarray) -> np.ndarray:
    """Left, top, right and bottom (both exclusive) of labels 1, 2, ...; zeros for an unused one."""
    owner, points = _rims(labels)
    count = int(owner.max(initial=0))
    result = np.zeros((4, count), np.intp)
    result[:2] = max(labels.shape)
    for axis in range(2):
        np.minimum.at(result[axis], owner - 1, points[:, axis])
        np.maximum.at(result[axis + 2], owner - 1, points[:, axis] + 1)
    return (result * (result[2] > 0)).T


def boxes(labels: np.ndarray) -> list[tuple[float, float, float, float]]:
    """Each label's box as shares of the frame, as a Region keeps it."""
    shares = np.round(pixel_boxes(labels) / np.tile(labels.shape[::-1], 2), 4)
    return [tuple(box) for box in shares.tolist()]


def reading_order(labels: np.ndarray) -> np.ndarray:
    """Renumber from 1: rows from the top, each from the left.

    A row is followed from leaf to neighbouring leaf, so that it may slant.
    """
    box = pixel_boxes(labels)
    x, y = (box[:, 0] + box[:, 2]) / 2, (box[:, 1] + box[:, 3]) / 2
    reach = (box[:, 3] - box[:, 1]) / 2
    rows: list[list[int]] = []
    for leaf in np.argsort(x, kind="stable").tolist():
        if not reach[leaf]:
            continue
        last = [row[-1] for row in rows]
        gaps = np.abs(y[last] - y[leaf]) / (reach[last] + reach[leaf])
        if rows and gaps.min() < 0.7:
            rows[int(gaps.argmin())].append(leaf)
        else:
            rows.append([leaf])
    order = [leaf + 1 for row in sorted(rows, key=lambda row: y[row].mean()) for leaf in row]
    number = np.zeros(len(box) + 1, np.int32)
    number[order] = np.arange(1, len(order) + 1)
    return number.take(labels)
