"""A spectrum as a row: its samples, and the indices of the five bands that it holds."""

from collections.abc import Iterator

import numpy as np

from leafscan.errors import InputError
from leafscan.flags import threshold
from leafscan.measure.bands import (
    REDEDGE,
    band_name,
    is_spectrum,
    nearest_band,
    response_matrix,
    wavelength_of,
)
from leafscan.measure.indices import FiveBands, compute_indices


def nameable(wavelengths: np.ndarray) -> np.ndarray:
    """The indices, by rising wavelength, of the samples that get a column of their own."""
    names = {band_name(wavelengths[index]): index for index in np.argsort(wavelengths)}
    indices = [index for name, index in names.items() if wavelength_of(name)]
    if not indices:
        raise InputError(
            f"Its wavelengths, {wavelengths.min():g} to {wavelengths.max():g} nm, are not those "
            "of reflected sunlight"
        )
    return np.array(indices)


def five_band_weights(wavelengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(samples, 5) weights of the RedEdge bands, and which of them the samples cover.

    For a band that is not covered the nearest sample stands in: enough to find a leaf by.
    """
    grid = wavelengths.tolist()
    weights, covered = np.zeros((len(grid), len(REDEDGE))), np.zeros(len(REDEDGE), bool)
    for index, band in enumerate(REDEDGE):
        weights[np.abs(wavelengths - band.centre_nm).argmin(), index] = 1
        if not is_spectrum(grid):
            covered[index] = nearest_band(grid, band.centre_nm) is not None
            continue
        try:
            weights[:, index], covered[index] = response_matrix(grid, [band])[:, 0], True
        except InputError:
            continue
    return weights, covered


def weighted_means(weights: np.ndarray, values: np.ndarray) -> np.ndarray:
    """`weights.T @ values`, passing over empty samples while half of the weight is left."""
    weights = weights.T.astype(values.dtype)
    with np.errstate(all="ignore"):
        if np.isfinite(means := weights @ values).all():
            return means
        known = np.isfinite(values)
        share = weights @ known.astype(values.dtype)
        return np.where(share > 0.5, weights @ np.where(known, values, 0) / share, np.nan)


def spectrum_values(
    wavelengths: np.ndarray, spectra: np.ndarray
) -> Iterator[tuple[dict[str, float | None], tuple[str, ...]]]:
    """The named numbers and the flags of each of (n, samples) spectra."""
    weights, covered = five_band_weights(wavelengths)
    five = np.where(covered[:, None], weighted_means(weights, spectra.T), np.nan)
    indices = compute_indices(FiveBands(*five)) if covered.any() else {}
    names = [*indices, *map(band_name, wavelengths.tolist())]
    for spectrum, bands, *numbers in zip(spectra, five.T, *indices.values(), strict=True):
        raised = {
            "bands_dropped": np.isnan(spectrum).any(),
            "implausible_reflectance": (bands > threshold("implausible_reflectance")).any(),
        }
        cells = np.round(np.concatenate([numbers, spectrum]), 6).tolist()
        values = {name: x if x == x else None for name, x in zip(names, cells, strict=True)}
        yield values, tuple(name for name, mark in raised.items() if mark)
