"""Aligning a capture's bands by depth, for each pixel."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from leafscan.sensors.rededge import lenses, rig
from leafscan.sensors.rededge.capture import RED_EDGE_NM
from leafscan.sensors.rededge.drift import correct_drift
from leafscan.sensors.rededge.edges import agreement, edge_field, log_image
from leafscan.sensors.rededge.lenses import GRID, MARGIN
from leafscan.sensors.rededge.radiometry import STEP, Exposure, radiance_per_count, shrink
from leafscan.sensors.rededge.sweep import PLANE_STEP, occlusion, refine, sweep
from leafscan.sensors.rededge.warp import Warp

NEAREST_M = 0.19
LEAST_MATCH = 0.45  # of any one band with the others; real captures give 0.7 to 0.98
DARK_COUNTS = 1500  # below this, contrast is mostly the sensor's noise
LONGEST_M = float(np.linalg.norm(lenses.BASELINES[0]))


@dataclass(frozen=True)
class Alignment:
    """All images are at the grid's resolution."""

    sources: list[list[np.ndarray]]  # by band, x and y in its own full frame
    distance_m: np.ndarray | None  # None where the rig's scale is not known
    agreement: np.ndarray  # of the bands' edges; equal to `contrast` where they agree fully
    contrast: np.ndarray
    occluded: np.ndarray
    baselines_px_m: np.ndarray  # a band's shift in full pixels, for a thing 1 m away
    flags: tuple[str, ...]


@dataclass(frozen=True)
class _Fields:
    fine: Sequence[np.ndarray]
    coarse: Sequence[np.ndarray]


@dataclass(frozen=True)
class _Solution:
    warp: Warp
    parallax: np.ndarray
    match: float  # of the band that agrees least with the others
    is_metric: bool


def align(exposure: Exposure) -> Alignment:
    capture = exposure.capture
    focal_px, reference = lenses.common_focal_px(capture), capture.index(RED_EDGE_NM)
    lookups = [lenses.lookup(band.lens, focal_px) for band in capture.bands]
    logs = [_rectified_log(exposure, band, lookup) for band, lookup in enumerate(lookups)]
    fields = _Fields([edge_field(log) for log in logs], [edge_field(shrink(log)) for log in logs])
    parallax_at_1_m = LONGEST_M * focal_px / GRID

    known = [index for index, band in enumerate(capture.bands) if lenses.has_known_baseline(band)]
    solution = None
    if known:
        own = _Fields([fields.fine[i] for i in known], [fields.coarse[i] for i in known])
        baselines = lenses.BASELINES[[capture.bands[i].rig_index for i in known]] / LONGEST_M
        warp = Warp(baselines, np.zeros((len(known), 2, 3)), known.index(reference))
        solution = _solve(own, warp, (-PLANE_STEP, parallax_at_1_m / NEAREST_M))
    flags: tuple[str, ...] = ()
    if solution is None or solution.match < LEAST_MATCH:
        estimate = _estimate_all(fields, reference)
        if solution is None or estimate.match > max(LEAST_MATCH, 2 * solution.match):
            solution, flags = estimate, ("rig_estimated",)
    if len(solution.warp.baselines) < len(logs):
        solution, flags = _add_second_camera(fields, solution, known), ("rig_estimated",)
    if solution.match < LEAST_MATCH:
        flags += ("misaligned",)

    warp, parallax = solution.warp, solution.parallax
    aligned = warp.apply(fields.fine, parallax)
    agreed = agreement(aligned)
    return Alignment(
        sources=[warp.sources(band, parallax, lookup) for band, lookup in enumerate(lookups)],
        distance_m=parallax_at_1_m / np.maximum(parallax, 0.01) if solution.is_metric else None,
        agreement=agreed,
        occluded=occlusion(parallax, agreed),
        baselines_px_m=warp.baselines * parallax_at_1_m * GRID,
        contrast=np.mean([field[..., 2] for field in aligned], axis=0),
        flags=flags,
    )


def _rectified_log(exposure: Exposure, index: int, lookup: np.ndarray) -> np.ndarray:
    x, y = (lookup[:, MARGIN:-MARGIN, MARGIN:-MARGIN] + 0.5) / GRID - 0.5
    band = exposure.capture.bands[index]
    noise = DARK_COUNTS * band.gain**0.5 * radiance_per_count(band)
    log = log_image(shrink(exposure.radiance[index], GRID // STEP), noise)
    return cv2.remap(log, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _solve(fields: _Fields, warp: Warp, reach: tuple[float, float]) -> _Solution:
    parallax = cv2.resize(sweep(fields.coarse, warp, reach), fields.fine[0].shape[1::-1])
    for drift_reach in (2, 1):
        warp, parallax, matches = correct_drift(fields.fine, warp, parallax, drift_reach)
        parallax = refine(fields.fine, warp, parallax)
    return _Solution(warp, parallax, _least(matches), True)


def _least(matches: np.ndarray) -> float:
    return float(np.nanmin(matches)) if np.isfinite(matches).any() else 0.0


def _at_tiles(parallax: np.ndarray, tiles: rig.Tiles) -> np.ndarray:
    x, y = tiles.centres.astype(int).T
    return cv2.blur(parallax, (15, 15))[y, x]


def _refit(fields: _Fields, warp: Warp, parallax: np.ndarray, bands: Sequence[int]) -> Warp:
    tiles = rig.match_tiles(warp.apply(fields.fine, parallax), warp.reference, bands, 3, 1)
    return rig.fit_rig(tiles, _at_tiles(parallax, tiles), warp, bands)


def _estimate_all(fields: _Fields, reference: int) -> _Solution:
    """For a rig whose lenses were never measured. It gives depth, but not its scale."""
    count = len(fields.fine)
    others = [band for band in range(count) if band != reference]
    tiles, parallax = rig.depth_line(rig.match_tiles(fields.coarse, reference, others, 36, 2))
    still = Warp(np.zeros((count, 2)), np.zeros((count, 2, 3)), reference)
    seen = parallax[tiles.weights.any(axis=1)]
    seen = seen[(abs(seen - seen[:, None]) < 2 * PLANE_STEP).sum(axis=1) > 1 + seen.size // 24]
    if not seen.size:
        return _Solution(still, np.zeros(fields.fine[0].shape[:2], np.float32), 0.0, False)
    reach = (seen.min() - 3 * PLANE_STEP, seen.max() + 4 * PLANE_STEP)
    rough = _solve(fields, rig.fit_rig(tiles, parallax, still, others), reach)
    solution = _solve(fields, _refit(fields, rough.warp, rough.parallax, others), reach)
    return replace(solution, is_metric=False)


def _add_second_camera(fields: _Fields, first: _Solution, known: list[int]) -> _Solution:
    """A Dual's first camera gives the depth, and the second is fitted to that."""
    count, reference = len(fields.fine), known[first.warp.reference]
    others = [band for band in range(count) if band not in known]
    warp = Warp(np.zeros((count, 2)), np.zeros((count, 2, 3)), reference)
    warp.baselines[known], warp.drift[known] = first.warp.baselines, first.warp.drift
    coarse = [fields.coarse[band] for band in (reference, *others)]
    found, _ = rig.depth_line(rig.match_tiles(coarse, 0, range(1, len(coarse)), 48, 2))
    spread = np.searchsorted(others, range(count)).clip(max=len(others) - 1) + 1
    tiles = rig.Tiles(found.centres, found.shifts[:, spread], found.weights[:, spread])
    warp = rig.fit_rig(tiles, _at_tiles(first.parallax, tiles), warp, others)
    warp = _refit(fields, warp, first.parallax, others)
    warp, parallax, matches = correct_drift(fields.fine, warp, first.parallax, 2)
    return _Solution(warp, refine(fields.fine, warp, parallax), _least(matches), True)
