"""Measure leaves from multispectral captures, photos and spectra. See `leafscan.api`."""
