"""Variational mode decomposition (Dragomiretskiy and Zosso 2014, doi:10.1109/TSP.2013.2288675).

The method mirrors the signal and filters its Fourier transform with real gains. That is a cosine
transform, so all of it is done in real numbers, a quarter as many, for many spectra at once.
"""

import numpy as np

_MOST_SWEEPS = 498
_BLOCK_SAMPLES = 16_384  # spectra are taken in blocks that stay in the processor's cache


def decompose(
    spectra: np.ndarray, modes: int = 8, alpha: float = 2000, tolerance: float = 1e-3
) -> np.ndarray:
    """(n, modes, samples). Centre frequencies start evenly spread, and noise is allowed (τ = 0)."""
    from scipy.fft import dct, idct

    result = np.empty((len(spectra), modes, spectra.shape[1]))
    rows = max(1, _BLOCK_SAMPLES // spectra.shape[1])
    for start in range(0, len(spectra), rows):
        block = slice(start, start + rows)
        result[block] = idct(_settle(dct(spectra[block]), modes, alpha, tolerance)).swapaxes(0, 1)
    return result


def _settle(residual: np.ndarray, modes: int, alpha: float, tolerance: float) -> np.ndarray:
    """Sweep until one more sweep would change a spectrum's modes by less than `tolerance`."""
    count, samples = residual.shape
    frequencies = np.arange(samples) / (2 * samples)
    centres = np.repeat(np.arange(modes)[:, None] / (2 * modes), count, axis=1)
    settled = np.empty((modes, count, samples))
    current = np.zeros_like(settled)
    active = np.arange(count)
    for _ in range(_MOST_SWEEPS):
        following = np.empty_like(current)
        change = np.zeros(active.size)
        for old, new, centre in zip(current, following, centres, strict=True):
            damping = 1 + alpha * (frequencies - centre[:, None]) ** 2
            np.divide(residual + old, damping, out=new)
            step = new - old
            residual -= step
            change += np.einsum("ij,ij->i", step, step)
            power = new * new
            total = power.sum(axis=1)
            np.divide(power @ frequencies, total, out=centre, where=total > 0)
        moving = change > tolerance * 2 * samples
        if not moving.all():
            # An empty sample stops its spectrum at once, and must still show in the result.
            settled[:, active[~moving]] = current[:, ~moving] + 0 * change[~moving, None]
            active, residual = active[moving], residual[moving]
            following, centres = following[:, moving], centres[:, moving]
        current = following
        if not active.size:
            break
    settled[:, active] = current
    return settled
