"""What tilt, shade and gloss do to the reflectance of a flat leaf."""

import numpy as np

GLOSS = (-0.015, 0.05)  # added to every band
BRIGHTNESS = (0.5, 1.3)  # multiplies every band; uniform in its logarithm
NOISE = 0.02  # of each band, on its own


def disturbed(reflectance: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """One copy of each row, drawn for that row alone: it can follow its row into any fold."""
    each_row = (len(reflectance), 1)
    gloss = rng.uniform(*GLOSS, each_row)
    brightness = np.exp(rng.uniform(np.log(BRIGHTNESS[0]), np.log(BRIGHTNESS[1]), each_row))
    noise = rng.normal(1, NOISE, reflectance.shape)
    return np.maximum(reflectance + gloss, 1e-3) * brightness * noise
