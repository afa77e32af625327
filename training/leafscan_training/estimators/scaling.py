"""Scalings of the inputs, by the names that recipes use."""

from collections.abc import Callable

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.utils.validation import check_is_fitted, validate_data

LOG_FLOOR = 1e-3  # the darkest reflectance that a sensor tells from nothing


def floored_log(x: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(x, LOG_FLOOR))


class Whitener(TransformerMixin, BaseEstimator):
    """Standardise, then even out the principal axes, so that band differences count in a kernel.

    Axes with under a hundredth of an input's variance are mostly noise, and are raised less.
    """

    def fit(self, X: np.ndarray, y: np.ndarray | None = None) -> "Whitener":
        X = validate_data(self, X, dtype=float)
        scaler = StandardScaler().fit(X)
        _, singular, axes = np.linalg.svd(scaler.transform(X), full_matrices=False)
        self.mean_ = scaler.mean_
        self.projection_ = axes.T / np.sqrt(singular**2 / len(X) + 0.01) / scaler.scale_[:, None]
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        check_is_fitted(self)
        return (validate_data(self, X, reset=False) - self.mean_) @ self.projection_


SCALINGS: dict[str, Callable[[], BaseEstimator]] = {
    "standard": StandardScaler,
    "unit": MinMaxScaler,
    "symmetric": lambda: MinMaxScaler((-1, 1)),
    "centre": lambda: StandardScaler(with_std=False),
    "whiten": Whitener,
}
