"""Measure leaves from multispectral captures, photos and spectra."""
