"""The passes over a cube, each of which holds only a few of its lines at a time."""

import hashlib
import math
from dataclasses import dataclass

import numpy as np

from leafscan.measure.spectrum_values import weighted_means
from leafscan.sensors.envi.cube import Cube
from leafscan.sensors.envi.reflectance import Calibration, full_scale
from leafscan.sensors.scene import Scene

WORKING_PIXELS = 1_500_000
_COARSE_VALUES = 6_000_000


@dataclass(frozen=True)
class Overview:
    bands: np.ndarray  # (bands, rows, columns) of every `stride`th line and column
    stride: int
    full_scale: float  # the count at which the sensor clips
    saturated: np.ndarray
    digest: str  # of the raw numbers, so that it does not change with the calibration


@dataclass(frozen=True)
class Means:
    numbers: np.ndarray  # of the regions, rising
    spectra: np.ndarray  # (regions, bands)
    pixels: np.ndarray  # how many were averaged
    saturated_share: np.ndarray


def overview(
    cube: Cube, calibration: Calibration, bands: np.ndarray, weights: np.ndarray
) -> Overview:
    """Weighted means of `bands`, one image for each column of `weights`."""
    stride = math.ceil(math.sqrt(cube.lines * cube.columns / WORKING_PIXELS))
    needed = weights.any(axis=1)
    shape = (math.ceil(cube.lines / stride), math.ceil(cube.columns / stride))
    images, peaks = np.empty((weights.shape[1], *shape), np.float32), np.empty(shape, np.float32)
    digest = hashlib.sha256(repr(cube.header.fields).encode())
    for start, stop in cube.pieces(stride):
        raw = cube.read(start, stop)[::stride]
        rows = slice(start // stride, start // stride + len(raw))
        values = calibration.apply(raw, slice(start, stop, stride), bands[needed], stride)
        images[:, rows] = weighted_means(weights[needed], values).swapaxes(0, 1)
        peaks[rows] = np.fmax.reduce(raw, axis=1)[:, ::stride]
        digest.update(np.ascontiguousarray(raw[:, :: 1 + cube.bands // 16, ::stride]).data)
    ceiling = full_scale(cube, np.fmax.reduce(peaks, axis=None)) if calibration.raw else np.inf
    return Overview(images, stride, ceiling, peaks >= ceiling, digest.hexdigest())


def region_means(
    cube: Cube,
    calibration: Calibration,
    bands: np.ndarray,
    labels: np.ndarray,
    stride: int,
    ceiling: float,
) -> Means:
    """Each region's mean spectrum over its unsaturated pixels. A label covers stride² pixels."""
    present = np.zeros(int(labels.max()) + 1, bool)
    present[0] = present[labels] = True
    slot_of = np.cumsum(present) - 1  # slot 0 takes whatever is not wanted
    sums, counts = np.zeros((2, slot_of[-1] + 1, bands.size))
    seen, clipped = np.zeros((2, len(sums)))
    for start, stop in cube.pieces():
        slots = slot_of[labels[np.arange(start, stop) // stride]]
        if not slots.any():
            continue
        slots = slots.repeat(stride, axis=1)[:, : cube.columns]
        raw = cube.read(start, stop)
        seen += np.bincount(slots.ravel(), minlength=len(sums))
        if np.isfinite(ceiling):
            over = raw.max(axis=1) >= ceiling
            clipped += np.bincount(slots[over], minlength=len(sums))
            slots[over] = 0
        for line in np.flatnonzero(slots.any(axis=1)):
            at = slice(start + line, start + line + 1)
            values = calibration.apply(raw[line : line + 1], at, bands)[0]
            _add_line(sums, counts, slots[line], values)
    pixels = counts.max(axis=1)
    enough = 2 * counts > pixels[:, None]
    spectra = np.divide(sums, counts, out=np.full_like(sums, np.nan), where=enough)
    return Means(np.flatnonzero(present)[1:], spectra[1:], pixels[1:], clipped[1:] / seen[1:])


def _add_line(sums: np.ndarray, counts: np.ndarray, slots: np.ndarray, values: np.ndarray) -> None:
    """Sum (bands, columns) along each run of one region, which needs no pixel to be moved."""
    starts = np.flatnonzero(np.diff(slots, prepend=-1))
    wanted = slots[starts] > 0
    owners = slots[starts[wanted]]
    with np.errstate(all="ignore"):
        totals = np.add.reduceat(values, starts, axis=1)[:, wanted]
    lengths = np.diff(starts, append=slots.size)[None, wanted]
    if not np.isfinite(totals).all():
        known = np.isfinite(values)
        totals = np.add.reduceat(np.where(known, values, 0), starts, axis=1)[:, wanted]
        lengths = np.add.reduceat(known, starts, axis=1, dtype=np.int32)[:, wanted]
    for owner, total, length in zip(owners.tolist(), totals.T, lengths.T, strict=True):
        sums[owner] += total
        counts[owner] += length


def coarse_scene(
    cube: Cube, calibration: Calibration, bands: np.ndarray, wavelengths: np.ndarray
) -> Scene:
    """Every band, averaged over square blocks that are large enough for it all to fit in memory."""
    block = math.ceil(math.sqrt(cube.lines * cube.columns * bands.size / _COARSE_VALUES))
    starts = np.arange(0, cube.columns, block)
    sums, counts = np.zeros((2, bands.size, math.ceil(cube.lines / block), starts.size), np.float32)
    for start, stop in cube.pieces():
        values = calibration.apply(cube.read(start, stop), slice(start, stop), bands)
        known = np.isfinite(values)
        values[~known] = 0
        for row in range(start // block, math.ceil(stop / block)):
            lines = slice(max(row * block - start, 0), (row + 1) * block - start)
            sums[:, row] += np.add.reduceat(values[lines].sum(axis=0), starts, axis=1)
            counts[:, row] += np.add.reduceat(known[lines].sum(axis=0, dtype="i4"), starts, axis=1)
    with np.errstate(invalid="ignore"):
        return Scene(sums / counts, tuple(wavelengths.tolist()), counts.max(axis=0) > 0)
