"""ENVI cubes as input to a scan: one mean spectrum for each leaf, or each of the user's regions."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cache, partial
from pathlib import Path

import numpy as np

from leafscan.errors import InputError, LeafscanError
from leafscan.flags import threshold
from leafscan.measure.bands import REDEDGE
from leafscan.measure.cube_passes import Means, coarse_scene, overview, region_means
from leafscan.measure.cube_regions import find_regions, interiors, overview_weights, picture
from leafscan.measure.regions import boxes, reading_order
from leafscan.measure.spectrum_values import nameable, spectrum_values
from leafscan.pipeline.jobs import Failure, Job, Measurement, Options
from leafscan.results import Region, Scan
from leafscan.sensors.envi.cube import DATA_SUFFIXES, Cube, header_of, open_cube
from leafscan.sensors.envi.references import Folder
from leafscan.sensors.envi.reflectance import calibrate
from leafscan.sensors.label_image import read_label_image
from leafscan.sensors.scene import Scene

SUFFIXES = (".hdr", *DATA_SUFFIXES)
_ONLY_CUBES = (".hdr", ".bil", ".bip", ".bsq", ".raw", ".hyspex")  # a .dat may be anything


def plan(files: list[Path], options: Options) -> Iterator[Job | Failure]:
    given = [options.white, options.dark]
    if options.label_image and options.label_image.suffix.lower() in SUFFIXES:
        given.append(options.label_image)
    helpers = {header.resolve() for path in given if path and (header := header_of(path))}
    folder = cache(Folder)
    named: dict[Path, Path] = {}
    for path in sorted(files, key=lambda path: path.suffix.lower() != ".hdr"):
        if (header := header_of(path)) or path.suffix.lower() in _ONLY_CUBES:
            named.setdefault(header or path, path)
    cubes = [
        header
        for header in sorted(named)
        if header.resolve() not in helpers and header not in folder(header.parent).references
    ]
    if not cubes and options.white:  # a reference is being checked, or a name misleads
        cubes = sorted(named)
    for header in () if cubes else sorted(named):
        cause = f"{header.name} is named as a white or dark reference"
        remedy = "Scan the cube that it belongs to. To scan it all the same, give --white."
        yield Failure(header, InputError(cause, remedy))
    for header in cubes:
        try:
            cube, beside = open_cube(named[header]), folder(header.parent)
            white = options.white or beside.reference("white", header)
            dark = options.dark or (beside.reference("dark", header) if white else None)
            yield CubeJob(header, cube, white, dark)
        except LeafscanError as error:
            yield Failure(header, error)


@dataclass(frozen=True)
class CubeJob:
    source: Path
    cube: Cube
    white: Path | None
    dark: Path | None

    def measure(self, options: Options) -> Measurement:
        cube = self.cube
        order = nameable(all_wavelengths := cube.wavelengths())
        drawn = None
        if options.label_image:
            drawn, numbered = read_label_image(options.label_image, (cube.lines, cube.columns))
            drawn = drawn if numbered else reading_order(drawn)
        white, dark = (open_cube(path) if path else None for path in (self.white, self.dark))
        calibration = calibrate(cube, white, dark, options.panel_reflectance)
        usable = calibration.usable[order]
        if not usable.any():
            raise InputError(f"{cube.name} has no usable band", "Check its references and `bbl`.")
        bands, wavelengths = order[usable], all_wavelengths[order[usable]]

        weights, has_five, sees_foliage = overview_weights(wavelengths)
        view = overview(cube, calibration, bands, weights)
        valid = np.isfinite(view.bands).all(axis=0)
        centres = tuple(band.centre_nm for band in REDEDGE)
        scene = Scene(np.nan_to_num(view.bands), centres, valid, view.saturated)
        flags: tuple[str, ...] = ()
        messages = calibration.notes
        if drawn is None:
            labels, flags = find_regions(scene, sees_foliage, options.regions)
            averaged, stride = interiors(labels), view.stride
            if "no_leaves" in flags and labels.any():
                messages += (
                    "No leaf was found, so what stands out from the background was measured. "
                    "To predict for it, outline it with --label-image.",
                )
        else:
            labels, averaged, stride = drawn[:: view.stride, :: view.stride], drawn, 1
        means = region_means(cube, calibration, bands, averaged, stride, view.full_scale)
        spectra = np.full((len(means.spectra), order.size), np.nan)
        spectra[:, usable] = means.spectra

        from_above = "canopy" in (options.regions, *flags) or "map info" in cube.header.fields
        scan = Scan(
            id=f"cube-{view.digest[:16]}",
            source=str(self.source),
            sensor="cube",
            calibration=calibration.name,
            time=_time(cube),
            scale="canopy" if from_above else "leaf",
            flags=flags,
            regions=_regions(
                means, all_wavelengths[order], spectra, labels if drawn is None else drawn
            ),
        )
        return Measurement(
            scan,
            labels=labels.astype(np.int32),
            picture=partial(picture, scene),
            full_size=(cube.columns, cube.lines),
            scene=scene if has_five else None,
            spectra=partial(coarse_scene, cube, calibration, bands, wavelengths),
            messages=messages,
        )


def _regions(
    means: Means, wavelengths: np.ndarray, spectra: np.ndarray, labels: np.ndarray
) -> tuple[Region, ...]:
    places, regions = boxes(labels), []
    for index, (values, flags) in enumerate(spectrum_values(wavelengths, spectra)):
        number, pixels = int(means.numbers[index]), int(means.pixels[index])
        if means.saturated_share[index] > threshold("saturated"):
            flags += ("saturated",)
        elif not pixels:
            flags += ("few_pixels",)
        regions.append(Region(number, {"pixels": pixels, **values}, flags, places[number - 1]))
    return tuple(regions)


def _time(cube: Cube) -> str | None:
    with suppress(ValueError):
        return datetime.fromisoformat(cube.header.fields.get("acquisition time", "")).isoformat()
    return None
