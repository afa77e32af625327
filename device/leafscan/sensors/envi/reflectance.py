"""A cube's numbers as reflectance: (raw − dark) / (white − dark), or by the header's scale."""

import re
from dataclasses import dataclass

import numpy as np

from leafscan.errors import CalibrationError
from leafscan.sensors.envi.cube import Cube

WhiteReflectance = float | tuple[tuple[float, float], ...] | None
_FULL_SCALES = (255, 1023, 4095, 16383, 65520, 65535)
_BRIGHTEST_FRACTION = 2.0
_FAINTEST_WHITE = 0.005  # of the white's brightest band; below it the ratio is noise


@dataclass(frozen=True)
class Calibration:
    """reflectance = (raw − zero) · gain / light. The gain is NaN where nothing can be known."""

    name: str
    zero: np.ndarray  # (bands, columns or 1), in the file's order
    gain: np.ndarray
    ignored: float | None = None  # the header's mark for no data
    light: np.ndarray | None = None  # (lines, columns): how the white falls off along the lines
    notes: tuple[str, ...] = ()

    @property
    def raw(self) -> bool:
        return self.name != "reflectance"

    @property
    def usable(self) -> np.ndarray:
        """The bands that most columns can measure."""
        return np.isfinite(self.gain).mean(axis=1) > 0.5

    def apply(
        self, raw: np.ndarray, lines: slice, bands: np.ndarray, stride: int = 1
    ) -> np.ndarray:
        """(lines, bands, columns) float32, from `raw` that holds those lines and every band."""
        raw = raw[:, bands, ::stride]
        with np.errstate(all="ignore"):
            values = raw.astype(np.float32)
            if self.ignored is not None:
                blank = values == np.float32(self.ignored)
                # Zero is also what a dark band reads, so it marks only a pixel that is all zero.
                blank = blank if self.ignored else blank.all(axis=1, keepdims=True)
                np.copyto(values, np.nan, where=blank)
            values -= self.zero[bands, ::stride]
            values *= self.gain[bands, ::stride]
            if self.light is not None:
                values /= self.light[lines, None, ::stride]
        return values


def full_scale(cube: Cube, highest: float) -> float:
    """The count at which the sensor clips. Few headers say, but clipping stops at 2ⁿ − 1."""
    return cube.header.number("ceiling") or (highest if highest in _FULL_SCALES else np.inf)


def calibrate(
    cube: Cube, white: Cube | None, dark: Cube | None, white_reflectance: WhiteReflectance = None
) -> Calibration:
    """By the references, unless the cube is reflectance already and they are still counts."""
    zero, gain = _header_scale(cube)
    level = _bright_level(cube)
    is_fraction = level <= _BRIGHTEST_FRACTION
    if white is not None and not (is_fraction and _bright_level(white) > _BRIGHTEST_FRACTION):
        return _by_references(cube, white, dark, white_reflectance)
    notes: tuple[str, ...] = ()
    if not is_fraction:
        fields = cube.header.fields
        about = " ".join(fields.get(name, "") for name in ("description", "data units", "units"))
        # Percent or ten-thousandths, where the size leaves no doubt between them and thousandths.
        scale = 100 if level <= 120 else 10_000 if 1200 < level <= 12_000 else None
        if scale is None or not re.search("reflectance|percent", f"{about} {cube.name}".lower()):
            raise CalibrationError(
                f"{cube.name} reads up to {level:.4g}, which is not reflectance as a fraction, "
                "and it has no white reference",
                "Give one with --white. If it is reflectance, add a line such as `reflectance "
                "scale factor = 10000` (100 for percent) to its header.",
            )
        gain = gain / scale
        notes = (f"The header gives no scale, so {scale} was taken for a reflectance of 1.",)
    return Calibration("reflectance", zero, gain, _ignored(cube), notes=notes)


def _ignored(cube: Cube) -> float | None:
    return cube.header.number("data ignore value")


def _header_scale(cube: Cube) -> tuple[np.ndarray, np.ndarray]:
    header, count = cube.header, cube.bands
    prefix = "data reflectance" if "data reflectance gain values" in header.fields else "data"
    gains, offsets, good = (
        np.full(count, default) if (values := header.numbers(name, count)) is None else values
        for name, default in (
            (f"{prefix} gain values", 1.0),
            (f"{prefix} offset values", 0.0),
            ("bbl", 1.0),
        )
    )
    scale = header.number("reflectance scale factor") or 1
    if not 0 < scale < np.inf:
        raise header.fault("needs a `reflectance scale factor` above 0")
    if scale < 1:  # some software writes the multiplier
        scale = 1 / scale
    gains = np.where((good != 0) & (gains > 0), gains, np.nan)
    return (-offsets / gains).astype(np.float32)[:, None], (gains / scale).astype(np.float32)[
        :, None
    ]


def _bright_level(cube: Cube) -> float:
    """What the bright pixels of some lines read in their brighter bands, by the header's scale."""
    scale = Calibration("", *_header_scale(cube), _ignored(cube))
    bands = np.flatnonzero(scale.usable)
    if not bands.size:
        raise cube.header.fault("marks every band as bad")
    levels = []
    for line in np.unique(np.linspace(0, cube.lines - 1, 32).astype(int)):
        values = scale.apply(cube.read(line, line + 1), slice(0), bands, 1 + cube.columns // 128)
        ranked = np.sort(np.nan_to_num(values[0], posinf=0, neginf=0), axis=0)
        levels.append(ranked[len(ranked) * 3 // 4])
    lit = np.concatenate(levels)
    return float(np.percentile(lit[lit > 0], 98)) if (lit > 0).any() else 0.0


def _by_references(
    cube: Cube, white: Cube, dark: Cube | None, white_reflectance: WhiteReflectance
) -> Calibration:
    zero = np.zeros((cube.bands, 1)) if dark is None else _average(dark, cube)[0]
    bright, clipped, totals = _average(white, cube)
    span = bright - zero
    by_band = np.median(np.nan_to_num(span), axis=1)
    known = (span > _FAINTEST_WHITE * max(by_band.max(), 0)) & ~clipped
    if known.mean() < 0.25 or clipped.mean() > 0.25:
        fault = "is overexposed" if clipped.mean() > 0.25 else "is no brighter than the dark one"
        raise CalibrationError(
            f"The white reference {white.name} {fault}", "Check --white and --dark, or retake it."
        )
    if isinstance(white_reflectance, tuple):
        certified_nm, certified = np.transpose(sorted(white_reflectance))
        tile = np.interp(cube.wavelengths(), certified_nm, certified)
    else:
        tile = np.full(cube.bands, white_reflectance or 1.0)
    exposures = [_exposure(white), _exposure(cube)]
    exposure_ratio = exposures[0] / exposures[1] if all(exposures) else 1
    gain = exposure_ratio * tile[:, None] / np.where(known, span, np.nan)
    gain[np.isnan(_header_scale(cube)[1][:, 0])] = np.nan

    light = None
    if totals is not None:
        totals -= np.nansum(zero, axis=0)
        with np.errstate(all="ignore"):
            light = totals / totals.mean(axis=0)
        light[~(light > 0.05)] = np.nan
    notes = () if dark else ("There is no dark reference, so dark bands read high. Give --dark.",)
    name = "white_dark" if dark else "white"
    return Calibration(
        name, zero.astype(np.float32), gain.astype(np.float32), _ignored(cube), light, notes
    )


def _exposure(cube: Cube) -> float:
    """As Specim, Resonon and others name it; 0 where the header does not."""
    for name in ("tint", "shutter", "integration time", "exposure time"):
        if match := re.match(r"\d+\.?\d*", cube.header.fields.get(name, "")):
            return float(match[0])
    return 0


def _average(reference: Cube, cube: Cube) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """The mean of each band and column, and where it clips; one column if the widths differ.

    A reference of the cube's own size may be a frame camera's, lit unevenly in both directions,
    so each pixel's sum over the bands comes too.
    """
    if reference.bands != cube.bands or (
        "wavelength" in reference.header.fields
        and np.abs(reference.wavelengths() - cube.wavelengths()).max() > 1
    ):
        raise CalibrationError(
            f"The reference {reference.name} ({reference.bands} bands) has other wavelengths than "
            f"{cube.name} ({cube.bands} bands)",
            "Use references from the same camera and binning.",
        )
    same_size = (reference.lines, reference.columns) == (cube.lines, cube.columns)
    totals = np.empty((cube.lines, cube.columns), np.float32) if same_size else None
    total, peak = np.zeros((2, reference.bands, reference.columns))
    for start, stop in reference.pieces():
        raw = reference.read(start, stop)
        total += raw.sum(axis=0, dtype=float)
        peak = np.fmax(peak, raw.max(axis=0))
        if totals is not None:
            totals[start:stop] = np.nansum(raw, axis=1, dtype=np.float32)
    mean, clipped = total / reference.lines, peak >= full_scale(reference, peak.max())
    if reference.columns != cube.columns:
        return mean.mean(axis=1, keepdims=True), clipped.mean(axis=1, keepdims=True) > 0.05, None
    return mean, clipped, totals
