"""Spectral transforms, the same for training and for the device.

Every function takes rising wavelengths in nm and `spectra` of shape (n, samples). Each spectrum is
transformed on its own, so nothing here is fitted and no row can leak into another.
"""

from leafscan.measure.transforms.chain import apply_chain, check_chain
from leafscan.measure.transforms.grids import resample

__all__ = ["apply_chain", "check_chain", "resample"]
