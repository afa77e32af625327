"""Fitting the training-range check that the device applies to every row."""

import numpy as np

from leafscan.predict.model_file import Inputs, TrainingRange
from leafscan.predict.training_range import descriptors, distances


def fit_training_range(
    inputs: Inputs, x: np.ndarray, groups: np.ndarray, classes: np.ndarray | None = None
) -> TrainingRange:
    """`x` holds the source's columns, with any disturbed copies that the model was fitted on."""
    described = descriptors(inputs, x)
    described = described[np.isfinite(described).all(axis=1)]
    spread = np.maximum(described.std(axis=0), 1e-12)
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov((described / spread).T)))
    whitening = axes / np.sqrt(variances + 0.01) / spread[:, None]
    fitted = TrainingRange([described.mean(axis=0).tolist()], whitening.tolist(), 0.0)
    limit = 1.5 * float(np.quantile(distances(fitted, described), 0.99))
    return TrainingRange(fitted.centres, fitted.whitening, limit)
