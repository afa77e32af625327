"""Hyperspectral cubes in ENVI format: their files, their references, and their reflectance."""
