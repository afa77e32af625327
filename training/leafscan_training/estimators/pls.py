"""Partial least squares that yields every smaller number of components on its way."""

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data


def pls_path(x: np.ndarray, y: np.ndarray, components: int) -> tuple[np.ndarray, np.ndarray]:
    """Weights (components, inputs, outputs) and intercepts (components, outputs).

    Only XᵀY is deflated. Once the inputs are used up, further components change nothing.
    """
    x_mean, y_mean = x.mean(axis=0), y.mean(axis=0)
    x = x - x_mean
    moment = x.T @ (y - y_mean)
    exhausted = 1e-9 * np.linalg.norm(moment)
    rotations, loadings = np.zeros((2, components, x.shape[1]))
    effects = np.zeros((components, y.shape[1]))
    for index in range(min(components, *x.shape)):
        if np.linalg.norm(moment) <= exhausted:
            break
        direction = moment @ np.linalg.eigh(moment.T @ moment)[1][:, -1]
        rotation = direction - loadings[:index] @ direction @ rotations[:index]
        score = x @ rotation
        size = score @ score
        rotations[index], loadings[index] = rotation, score @ x / size
        effects[index] = rotation @ moment / size
        moment -= size * np.outer(loadings[index], effects[index])
    weights = np.cumsum(rotations[:, :, None] * effects[:, None, :], axis=0)
    return weights, y_mean - x_mean @ weights


class PLS(RegressorMixin, BaseEstimator):
    def __init__(self, components: int = 10) -> None:
        self.components = components

    def fit(self, X: np.ndarray, y: np.ndarray) -> "PLS":
        X, y = validate_data(self, X, y, dtype=float, y_numeric=True)
        weights, intercepts = pls_path(X, y[:, None].astype(float), self.components)
        self.coef_, self.intercept_ = weights[-1, :, 0], intercepts[-1, 0]
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        check_is_fitted(self)
        return validate_data(self, X, reset=False) @ self.coef_ + self.intercept_
