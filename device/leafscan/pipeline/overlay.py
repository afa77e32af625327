"""Pictures of a scan: each leaf's outline, number and value, and a map of that value."""

import cv2
import numpy as np

from leafscan.errors import LeafscanError
from leafscan.flags import Grade, grade
from leafscan.pipeline.jobs import Measurement
from leafscan.predict.model import Model
from leafscan.results import Region, Scan

COLOURS = {
    Grade.GOOD: (255, 255, 255),
    Grade.NOTE: (255, 255, 255),
    Grade.DOUBTFUL: (255, 200, 0),
    Grade.NO_VALUE: (255, 70, 70),
}
MOST_CAPTIONS = 300
MOST_OUTLINED = 0.025  # of a picture's pixels, counted along its rows
MAP_PIXELS = 10_000  # predicted for a map; more are thinned out
_FONT = cv2.FONT_HERSHEY_SIMPLEX


def outlined(measurement: Measurement, scan: Scan, width: int) -> np.ndarray:
    """The whole frame as RGB, at most `width` wide, with every region marked."""
    assert measurement.picture and measurement.labels is not None and measurement.full_size
    full_width, full_height = measurement.full_size
    scale = min(width / max(full_width, full_height), max(1, 640 / max(full_width, full_height)))
    size = max(round(full_width * scale), 1), max(round(full_height * scale), 1)
    picture = measurement.picture()
    how = cv2.INTER_AREA if picture.shape[1] > size[0] else cv2.INTER_LINEAR
    picture = cv2.resize(picture, size, interpolation=how)
    labels = resize_labels(measurement.labels, size)
    thickness, captions = max(1, round(max(size) / 700)), []
    for region in scan.regions:
        left, top, right, bottom = np.multiply(region.box, size * 2).astype(int).tolist()
        left, top = max(left - 1, 0), max(top - 1, 0)
        mask = (labels[top : bottom + 2, left : right + 2] == region.number).view(np.uint8)
        if not mask.any():
            continue
        flags = [*scan.flags, *region.flags, *(f for p in region.predictions for f in p.flags)]
        colour = COLOURS[grade(flags)]
        crossings = np.count_nonzero(mask[:, 1:] != mask[:, :-1])
        if len(scan.regions) == 1 and crossings > MOST_OUTLINED * labels.size:
            # So many outlines would hide a canopy: what is not part of it is greyed instead.
            grey = cv2.convertScaleAbs(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), alpha=0.6)
            cv2.copyTo(cv2.merge([grey] * 3), (labels == 0).view(np.uint8), picture)
        else:
            contours, _ = cv2.findContours(
                mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE, offset=(left, top)
            )
            cv2.drawContours(picture, contours, -1, colour, thickness)
        inside = cv2.distanceTransform(np.pad(mask[::3, ::3], 1), cv2.DIST_L1, 3)
        x, y = cv2.minMaxLoc(inside)[3]
        captions.append((region, (left + 3 * x - 3, top + 3 * y - 3), colour))
    for region, (x, y), colour in captions[:MOST_CAPTIONS]:
        for line, text in enumerate(_caption(region)):
            _write(picture, text, (x, y + round(line * max(size) / 38)), colour)
    return picture


def resize_labels(labels: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    return cv2.resize(labels.astype(np.uint16), size, interpolation=cv2.INTER_NEAREST_EXACT)


def _caption(region: Region) -> list[str]:
    value = region.predictions[0].value if region.predictions else None
    if isinstance(value, float):
        value = f"{value:.3g}"
    return [f"#{region.number}", *([value[:18]] if value else [])]


def _write(
    picture: np.ndarray, text: str, centre: tuple[int, int], colour: tuple[int, ...]
) -> None:
    scale = max(picture.shape[:2]) / 1500
    (width, height), _ = cv2.getTextSize(text, _FONT, scale, 1)
    x = int(np.clip(centre[0] - width // 2, 2, max(picture.shape[1] - width - 2, 2)))
    y = int(np.clip(centre[1], height + 2, picture.shape[0] - 3))
    picture[max(y - height - 2, 0) : y + 3, x - 2 : x + width + 2] //= 3
    cv2.putText(picture, text, (x, y), _FONT, scale, colour, 1, cv2.LINE_AA)


def trait_map(
    measurement: Measurement, scan: Scan, model: Model, size: tuple[int, int]
) -> np.ndarray | None:
    """The model's value for each leaf pixel, over the frame in grey. None if it gives no map."""
    given = [
        region.number
        for region in scan.regions
        if any(p.model == model.name and isinstance(p.value, float) for p in region.predictions)
    ]
    if not given or model.features or measurement.labels is None or not measurement.picture:
        return None
    shown = np.isin(measurement.labels, given).view(np.uint8)
    for source in (lambda: measurement.scene, measurement.spectra):
        if not (source and (scene := source())):
            continue
        step = int(np.sqrt(shown.mean() * scene.valid.size / MAP_PIXELS)) + 1
        bands = scene.bands[:, ::step, ::step]
        mask = resize_labels(shown, scene.valid.shape[::-1])[::step, ::step].astype(np.uint8)
        # A rim is mixed with the ground, so it counts only where the foliage is all rim.
        inner = cv2.erode(mask, None)
        inside = (inner > 0) | (mask > cv2.dilate(inner, None, iterations=2))
        values = np.full(inside.shape, np.nan, np.float32)
        try:
            values[inside] = model.predict_pixels(scene.wavelengths, bands[:, inside].T)
        except LeafscanError:
            continue
        if np.isfinite(values).any():
            grey = cv2.cvtColor(cv2.resize(measurement.picture(), size), cv2.COLOR_RGB2GRAY)
            return _coloured(values, resize_labels(shown, size) > 0, grey, model.info.target)
    return None


def _coloured(values: np.ndarray, shown: np.ndarray, grey: np.ndarray, title: str) -> np.ndarray:
    known, size = np.isfinite(values), grey.shape[::-1]
    low, high = np.percentile(values[known], (1, 99))
    total, weight = (
        cv2.GaussianBlur(layer.astype(np.float32), (7, 7), 0.8)
        for layer in (np.nan_to_num(values), known)
    )
    share = np.clip((total / np.maximum(weight, 1e-9) - low) / (high - low + 1e-12), 0, 1)
    level = cv2.resize((255 * share).astype(np.uint8), size)
    shown = shown & (cv2.resize(255 * (weight > 1e-9).view(np.uint8), size) == 255)
    bar = np.s_[size[1] - size[1] // 30 :, size[0] // 4 : size[0] - size[0] // 4]
    level[bar], shown[bar] = np.linspace(0, 255, level[bar].shape[1]), True
    colours = cv2.cvtColor(cv2.applyColorMap(level, cv2.COLORMAP_VIRIDIS), cv2.COLOR_BGR2RGB)
    picture = cv2.copyTo(colours, shown.view(np.uint8), cv2.merge([grey // 2] * 3))
    for quarter, text in ((1, f"{low:.3g}"), (2, title), (3, f"{high:.3g}")):
        _write(picture, text, (size[0] * quarter // 4, bar[0].start - 6), COLOURS[Grade.GOOD])
    return picture
