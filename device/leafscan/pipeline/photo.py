"""Colour photos: calibrate, find the foliage, and describe each region."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import cv2
import numpy as np

from leafscan.errors import CalibrationError, LeafscanError, UsageError
from leafscan.flags import threshold
from leafscan.measure import photo_features as features
from leafscan.measure.photo_foliage import SEGMENTERS, Foliage
from leafscan.measure.photo_regions import find_regions
from leafscan.measure.regions import pixel_boxes
from leafscan.measure.shape import shape_features
from leafscan.pipeline.jobs import Failure, Job, Measurement, Options
from leafscan.pipeline.photo_card_search import CardSearch, Reference
from leafscan.results import Region, Scan
from leafscan.sensors.photo import Photo, read_photo
from leafscan.sensors.photo_calibration import (
    CLIPPED,
    ColourCalibration,
    calibrate_by_card,
    calibrate_by_grey,
)
from leafscan.sensors.photo_card import Card, find_card

SUFFIXES = (
    *(".jpg", ".jpeg", ".jfif", ".png", ".tif", ".tiff", ".bmp"),
    *(".heic", ".heif", ".hif", ".avif", ".webp"),
)
_DARKEST = 16  # of 255, in a region's brightest channel
_CARD_UNUSED = (
    "This card calibrates no other photo, since its tags do not show manual exposure and white "
    "balance. Put the card in each frame or, if both were locked, name it with --panel."
)


def plan(files: list[Path], options: Options) -> Iterator[Job | Failure]:
    if not options.panel:
        search = CardSearch(SUFFIXES)
        for path in files:
            found = Reference() if options.panel_region else search.reference_for(path)
            yield PhotoJob(path, found, among_others=len(files) > 1)
        return
    try:
        named = _reference_shot(options.panel, options)
    except LeafscanError as error:
        refusal = CalibrationError(f"{options.panel}: {error.cause}", error.remedy)
        yield from (Failure(path, refusal) for path in files)
    else:
        yield from (PhotoJob(path, named) for path in files)


def _reference_shot(path: Path, options: Options) -> Reference:
    photo = read_photo(path)
    if card := find_card(photo.rgb):
        return Reference("card", calibrate_by_card(card.colours), photo.tags)
    if options.panel_reflectance is None:
        raise CalibrationError(
            "No 24-patch colour card was found",
            "Show it larger. For a grey reference, give --panel-reflectance, such as 0.18.",
        )
    return Reference("grey", _by_grey(photo, options), photo.tags)


def _grey_window(photo: Photo, options: Options) -> tuple[slice, slice]:
    """The reference's place in `photo.rgb`: as given, or else the middle of the frame."""
    columns, rows = photo.full_size
    middle = (columns * 0.4, rows * 0.4, columns * 0.2, rows * 0.2)
    left, top, width, height = (x / photo.pixel_size for x in options.panel_region or middle)
    window = np.s_[round(top) : round(top + height), round(left) : round(left + width)]
    if min(left, top) < 0 or not photo.rgb[window].size:
        raise CalibrationError(
            f"The panel region is not inside the photo ({columns} x {rows} pixels)",
            "Give its left, top, width and height in pixels of the upright photo.",
        )
    return window


def _by_grey(photo: Photo, options: Options) -> ColourCalibration:
    reflectance = options.panel_reflectance
    if reflectance is None or isinstance(reflectance, tuple):
        raise UsageError("A photo's grey reference has one reflectance", "Give one, such as 0.18.")
    return calibrate_by_grey(photo.rgb[_grey_window(photo, options)].reshape(-1, 3), reflectance)


@dataclass(frozen=True)
class PhotoJob:
    source: Path
    earlier: Reference = field(default_factory=Reference)
    among_others: bool = False  # which the user may expect a card in this one to calibrate

    def measure(self, options: Options) -> Measurement:
        photo = read_photo(self.source)
        card = find_card(photo.rgb)
        has_grey = options.panel_region is not None and options.panel is None
        reference, flags, messages = self.earlier, [], []
        try:
            if card:
                reference = Reference("card_in_frame", calibrate_by_card(card.colours))
            elif has_grey:
                reference = Reference("grey_in_frame", _by_grey(photo, options))
        except CalibrationError as error:
            flags.append("panel_refused" if reference.colours else "card_refused")
            messages.append(str(error))
        if reference.colours is None:
            flags.append("colour_uncalibrated")
        if reference.is_old_for(photo.tags):
            flags.append("panel_old")
        ratio = reference.exposure_ratio(photo.tags)
        if abs(np.log(ratio)) > threshold("light_changed"):
            flags.append("light_changed")
            messages.append("The exposure is not that of the reference. Set the camera to manual.")

        foliage = SEGMENTERS[options.segmentation](photo.rgb)
        usable = _usable(photo, foliage, card, _grey_window(photo, options) if has_grey else None)
        foliage = replace(foliage, mask=foliage.mask & usable)
        labels, scale = find_regions(foliage, options.regions)
        describer = _Describer(foliage, usable, photo, reference.colours, ratio)
        regions = tuple(describer.regions(labels, scale))
        if not regions:
            flags.append("panel_capture" if card else "no_leaves")
            if card and self.among_others and not self.earlier.colours and not messages:
                messages.append(_CARD_UNUSED)
        elif scale == "canopy":
            flags.append("canopy")
        scan = Scan(
            f"photo-{photo.digest}",
            str(self.source),
            "photo",
            reference.name,
            time=photo.tags.time,
            camera=photo.tags.camera,
            scale=scale,
            latitude=photo.tags.latitude,
            longitude=photo.tags.longitude,
            flags=tuple(flags),
            regions=regions,
        )
        picture = foliage.rgb.copy
        return Measurement(scan, labels, picture, photo.full_size, messages=tuple(messages))


def _usable(
    photo: Photo, foliage: Foliage, card: Card | None, grey: tuple[slice, slice] | None
) -> np.ndarray:
    """At the foliage's size: 1 where a pixel is not card, grey reference or transparent."""
    usable = np.ones(photo.rgb.shape[:2], np.uint8)
    if photo.opaque is not None:
        usable &= photo.opaque
    if grey:
        usable[grey] = 0
    if card:
        for square in card.uncovered_squares():
            cv2.fillConvexPoly(usable, square.round().astype(np.int32), 0)
    return cv2.resize(usable, foliage.mask.shape[::-1], interpolation=cv2.INTER_NEAREST)


@dataclass(frozen=True)
class _Describer:
    foliage: Foliage
    usable: np.ndarray
    photo: Photo
    colours: ColourCalibration | None
    exposure_ratio: float

    def _true(self, pixels: np.ndarray) -> np.ndarray:
        return self.colours.apply(pixels, self.exposure_ratio) if self.colours else pixels

    def regions(self, labels: np.ndarray, scale: str) -> Iterator[Region]:
        rows, columns = labels.shape
        pixel_size = float(np.sqrt(np.prod(self.photo.full_size) / labels.size))
        behind = self.usable & ~self.foliage.mask
        sample = features.sample_pixels(self.foliage.rgb, behind)
        backdrop = self._true(features.backdrop_colour(sample)) if len(sample) else None
        for number, box in enumerate(pixel_boxes(labels).tolist(), 1):
            left, top, right, bottom = box
            rgb = self.foliage.rgb[top:bottom, left:right]
            mask = (labels[top:bottom, left:right] == number).view(np.uint8)
            pixels = features.sample_pixels(rgb, features.interior(mask))
            values = features.colour_features(self._true(pixels), backdrop)
            beside = features.surround_pixels(self.foliage.rgb, labels, behind, number, box)
            values |= features.surround_features(self._true(beside), backdrop)
            values |= features.texture_features(rgb, mask)
            values |= shape_features(mask, pixel_size)
            values["cover"] = cv2.countNonZero(mask) / labels.size
            brightest = pixels.max(axis=1)
            faults = {
                "saturated": np.mean(brightest >= CLIPPED) > threshold("saturated"),
                "too_dim": np.median(brightest) < _DARKEST,
                "few_pixels": len(pixels) < threshold("few_pixels"),
                "cut_by_frame": scale == "leaf"
                and (min(left, top) == 0 or right == columns or bottom == rows),
            }
            shares = (left / columns, top / rows, right / columns, bottom / rows)
            yield Region(number, values, tuple(name for name in faults if faults[name]), shares)
