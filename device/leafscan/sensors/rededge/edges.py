"""What bands are compared by: the orientation of their edges, at double angle.

Contrast reverses between red and near infrared, and doubling the angle ignores that.
"""

from collections.abc import Sequence

import cv2
import numpy as np

FLOOR = 0.015  # squared Sobel response of a log image: edges under about 3 % count for little


def log_image(image: np.ndarray, noise: float) -> np.ndarray:
    """On a log scale an edge is as strong in shade as in sun, until it sinks into the noise."""
    return cv2.log(image + noise)


def edge_field(log: np.ndarray) -> np.ndarray:
    """(rows, columns, 4): the edge vector, its squared length, and a spare channel.

    OpenCV warps four channels faster than two.
    """
    gx, gy = cv2.Sobel(log, cv2.CV_32F, 1, 0), cv2.Sobel(log, cv2.CV_32F, 0, 1)
    xx, yy = gx * gx, gy * gy
    energy = xx + yy
    scale = 1 / (cv2.scaleAdd(cv2.blur(energy, (5, 5)), 0.5, energy) + FLOOR)
    length = energy * scale
    return cv2.merge([(xx - yy) * scale, gx * gy * (2 * scale), length * length, energy * 0])


def edge_vectors(field: np.ndarray) -> np.ndarray:
    """A field's first two channels. Viewed as one complex number, they are copied in one go."""
    return field.view(np.complex64)[..., :1].copy().view(np.float32)


def agreement(fields: Sequence[np.ndarray]) -> np.ndarray:
    """The mean product of two bands' edge vectors, over all pairs."""
    total, products = fields[0] + fields[1], fields[0] * fields[1]
    for field in fields[2:]:
        cv2.accumulateProduct(total, field, products)
        total += field
    return (products[..., 0] + products[..., 1]) * (2 / (len(fields) * (len(fields) - 1)))


def vertex(before: np.ndarray, at: np.ndarray, after: np.ndarray, damping: float) -> np.ndarray:
    """Where the parabola through three even samples tops out, at most one sample away."""
    bend = np.maximum(2 * at - before - after, 0) + damping
    return np.clip(0.5 * (after - before) / bend, -1, 1)


def peak(scores: np.ndarray) -> np.ndarray:
    """The (x, y) of each score image's top, from its middle and between pixels."""
    *shape, rows, columns = scores.shape
    flat = scores.reshape(-1, rows * columns)
    y, x = np.divmod(flat.argmax(axis=1), columns)
    top = np.c_[x.clip(1, columns - 2), y.clip(1, rows - 2)]
    at, step = top @ [[1], [columns]], np.array([1, columns])
    around = [np.take_along_axis(flat, at + side * step, axis=1) for side in (-1, 0, 1)]
    top = top + vertex(around[0], around[1], around[2], 1e-9) - (columns // 2, rows // 2)
    return top.reshape(*shape, 2)
