"""Tune, score and export models for the scanner."""
