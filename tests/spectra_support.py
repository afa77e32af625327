"""Made-up leaf spectra, and the files that cameras and spectrometers would store them in."""

import numpy as np


def leaf_spectra(wavelengths, count, noise=0.0, seed=0):
    """(count, samples), from pale to dark green."""
    nm = np.asarray(wavelengths, dtype=float)
    green = np.linspace(1, 0, count)[:, None]

    def bump(centre, width):
        return np.exp(-(((nm - centre) / width) ** 2))

    edge = 1 / (1 + np.exp(-(nm - 720 + 12 * green) / 11))
    water = (1 - 0.55 * bump(1450, 70)) * (1 - 0.85 * bump(1940, 90)) * (1 - 0.8 * bump(2550, 450))
    spectra = 0.04 + (0.05 + 0.08 * green) * bump(552, 42) + 0.43 * edge * water
    return spectra + np.random.default_rng(seed).normal(0, noise, spectra.shape)
