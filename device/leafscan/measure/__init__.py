"""Scenes to regions, and regions to named numbers."""
