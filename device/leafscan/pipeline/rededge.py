"""One RedEdge capture: calibrated, aligned, and measured leaf by leaf."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path

import cv2
import numpy as np

from leafscan.errors import CalibrationError
from leafscan.measure.foliage import find_leaves
from leafscan.measure.indices import five_bands
from leafscan.measure.statistics import measure_regions
from leafscan.pipeline.jobs import Measurement, Options, Stack
from leafscan.results import Scan
from leafscan.sensors.rededge.calibration import PanelCalibration, given_reflectance
from leafscan.sensors.rededge.capture import GREEN_NM, Capture, files_of_capture, read_capture
from leafscan.sensors.rededge.card import find_card, flat_field, measure_card
from leafscan.sensors.rededge.codes import parse_panel, read_codes
from leafscan.sensors.rededge.light_sensor import sensed_irradiance
from leafscan.sensors.rededge.panel import Panel, find_panel, measure_panel
from leafscan.sensors.rededge.radiometry import STEP, Exposure, expose
from leafscan.sensors.rededge.view import View, common_view

SHOW_A_PANEL = (
    "Keep a capture of the panel in its folder, or name one with --panel; "
    "a plain grey card also needs --panel-reflectance."
)


@dataclass(frozen=True)
class Sighting:
    """A panel or card in a frame. It has a calibration, or else a reason for having none."""

    calibration: PanelCalibration | None = None
    refusal: CalibrationError | None = None
    panel: Panel | None = None
    outline: np.ndarray | None = None  # in the common view


@dataclass(frozen=True)
class Glance:
    """What the QR codes in a frame tell, which takes no alignment."""

    labels: tuple[str, ...]  # the codes that are no panel's
    sighting: Sighting | None = None


@lru_cache(maxsize=1)
def _flat(path: Path, changed_ns: int) -> tuple[Capture, tuple[np.ndarray, ...]]:
    capture = read_capture(files_of_capture(path))
    return capture, flat_field(expose(capture))


def exposure_of(capture: Capture, options: Options) -> Exposure:
    if options.flat is None:
        return expose(capture)
    sheet, flat = _flat(options.flat, options.flat.stat().st_mtime_ns)
    if (sheet.serial, sheet.wavelengths) != (capture.serial, capture.wavelengths):
        raise CalibrationError(
            f"The flat field is from camera {sheet.serial}, not {capture.serial}",
            "Capture the plain sheet with the same camera, in the same place.",
        )
    return expose(capture, flat)


def glance(capture: Capture, options: Options, exposure: Exposure | None = None) -> Glance:
    """Only the green band is read, unless it shows a panel's code."""
    green = capture.index(GREEN_NM)
    band = capture.bands[green]
    codes = read_codes(exposure.raw[green] if exposure else band.pixels(), band.black_level)
    labels = tuple(code.text for code in codes if not parse_panel(code.text))
    if len(labels) == len(codes):
        return Glance(labels)
    exposure, panel = exposure or exposure_of(capture, options), None
    try:
        panel = find_panel(exposure, codes)
        calibration = measure_panel(exposure, panel, options.panel_reflectance)
    except CalibrationError as error:
        return Glance(labels, Sighting(refusal=error, panel=panel))
    return Glance(labels, Sighting(calibration, panel=panel))


def sight_card(view: View, options: Options, named: bool = False) -> Sighting:
    """A plain card, if its reflectance was given. `named`: this capture was given as --panel."""
    sighting = Sighting()
    box = options.panel_region if named or options.panel is None else None
    try:
        reflectance = given_reflectance(options.panel_reflectance, view.exposure.capture)
        if reflectance and (box := box or find_card(view, may_fill_frame=named)):
            corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * box[2:] + box[:2]
            sighting = Sighting(outline=corners / STEP)
            return replace(sighting, calibration=measure_card(view, box, reflectance))
    except CalibrationError as error:
        return replace(sighting, refusal=error)
    return sighting


@dataclass(frozen=True)
class CaptureJob:
    capture: Capture
    panel: PanelCalibration | None = None  # for use if none is in the frame
    why_no_panel: str = ""
    seen: Glance | None = None  # if the search for a panel has already looked

    @property
    def source(self) -> Path:
        return self.capture.first.path

    def measure(self, options: Options) -> Measurement:
        capture, first = self.capture, self.capture.first
        exposure = exposure_of(capture, options)
        view, seen = common_view(exposure), self.seen or glance(capture, options, exposure)
        sighting = self._sight(view, seen.sighting, options)
        kind, irradiance, flags = self._light(sighting)
        messages = [str(sighting.refusal)] if sighting.refusal else []
        if kind in ("light_sensor", "none") and self.why_no_panel and not messages:
            messages.append(self.why_no_panel)

        latitude, longitude, altitude_m = first.position or (None, None, None)
        scan = Scan(
            id=capture.id,
            source=str(self.source),
            sensor="rededge",
            calibration=kind,
            time=first.time.isoformat(timespec="milliseconds") if first.time else None,
            camera=capture.serial,
            scale="canopy" if options.regions == "canopy" else "leaf",
            latitude=latitude,
            longitude=longitude,
            altitude_m=altitude_m,
            codes=seen.labels,
        )
        scene, labels, failure = None, np.zeros(view.covered.shape, np.int32), None
        if irradiance:
            scene = view.scene(irradiance, _printed_sheet(view, sighting.panel, irradiance))
            labels, is_canopy = find_leaves(scene, options.regions)
            regions = measure_regions(scene, labels, is_canopy)
            scan = replace(scan, regions=regions, scale="canopy" if is_canopy else "leaf")
            flags += ["no_leaves"] if not regions else ["canopy"] * is_canopy
        else:
            failure = CalibrationError(
                "Nothing calibrates it: it has no usable panel and no light sensor reading",
                SHOW_A_PANEL,
            )
        flags += view.alignment.flags
        flags += ["clock_unset"] * (first.time is None) + ["simulated"] * first.simulated
        quantity = "reflectance" if irradiance else "radiance"
        return Measurement(
            scan=replace(scan, flags=tuple(flags)),
            labels=labels,
            picture=partial(_picture, view, irradiance, sighting.outline),
            full_size=first.lens.size,
            scene=scene,
            stack=lambda: Stack(view.full_size(irradiance), capture.wavelengths, quantity),
            wavelengths=capture.wavelengths,
            panel=sighting.calibration,
            messages=tuple(messages),
            failure=failure,
        )

    def _sight(self, view: View, sighting: Sighting | None, options: Options) -> Sighting:
        if options.panel_region and not options.panel:
            return sight_card(view, options)
        if sighting and sighting.panel:
            green = self.capture.index(GREEN_NM)
            return replace(sighting, outline=view.locate(green, sighting.panel.square(green)))
        if sighting:
            return sighting
        if self.panel and self.panel.serial:
            return Sighting()  # the reflectance given is that panel's, not some plain thing's here
        sighting = sight_card(view, options)
        if options.panel and self.panel:
            # Something plain in this frame is the named card only if it is about as bright.
            card = sighting.calibration
            level = np.median(card.radiance) / np.median(self.panel.radiance) if card else 0
            return sighting if 0.7 < level < 1.4 else Sighting()
        return sighting

    def _light(self, sighting: Sighting) -> tuple[str, tuple[float, ...] | None, list[str]]:
        """The kind of calibration, the irradiance by band, and its flags."""
        if sighting.calibration:
            return "panel_in_frame", sighting.calibration.irradiance, ["panel_capture"]
        flags = ["panel_refused"] * bool(sighting.refusal)
        if self.panel and (bands := self.panel.bands_for(self.capture)):
            flags += ["light_changed"] * self.panel.light_changed(self.capture)
            flags += ["panel_old"] * self.panel.is_old_for(self.capture)
            return "panel", tuple(self.panel.irradiance[band] for band in bands), flags
        if sensed := sensed_irradiance(self.capture):
            return "light_sensor", sensed, [*flags, "light_sensor_only"]
        return "none", None, [*flags, "no_calibration"]


def _printed_sheet(
    view: View, panel: Panel | None, irradiance: Sequence[float]
) -> np.ndarray | None:
    """The lid's place, if white paper really lies there."""
    green = view.exposure.capture.index(GREEN_NM)
    if panel is None or (lid := panel.lid(green)) is None:
        return None
    lid = view.locate(green, lid)
    mask = cv2.fillConvexPoly(np.zeros(view.covered.shape, np.uint8), np.int32(lid), 1)
    blue = view.radiance[0][(mask > 0) & view.covered] * np.pi / irradiance[0]
    return lid if blue.size and np.mean(blue > 0.4) > 0.25 else None


def _picture(
    view: View, irradiance: Sequence[float] | None, outline: np.ndarray | None
) -> np.ndarray:
    """Red, green and blue, balanced by the light where it is known."""
    wavelengths = view.exposure.capture.wavelengths
    bands = five_bands(wavelengths, view.radiance)
    light = five_bands(wavelengths, np.array(irradiance or [1.0] * len(wavelengths)))
    channels = ((bands.r, light.r), (bands.g, light.g), (bands.b, light.b))
    white = 1.5 * float(np.percentile(bands.g[::8, ::8], 95)) / light.g + 1e-12
    if irradiance:
        white = max(white, 0.2 / np.pi)
    picture = cv2.merge(
        [cv2.convertScaleAbs(cv2.sqrt(c), alpha=255 / (white * e) ** 0.5) for c, e in channels]
    )
    picture = cv2.bitwise_and(picture, picture, mask=view.covered.view(np.uint8))
    if outline is not None:
        cv2.polylines(picture, [np.int32(outline)], True, (40, 140, 255), 1, cv2.LINE_AA)
    return picture
