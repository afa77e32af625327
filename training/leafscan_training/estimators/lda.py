"""Linear discriminant analysis with a shrunken covariance, as a classifier and a projection."""

import numpy as np
from scipy.linalg import cho_solve, cholesky, solve_triangular
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from leafscan_training.estimators.targets import ScoringClassifier, as_columns


class Scatter:
    """The class means and pooled covariance: the costly part, shared by every shrinkage."""

    def __init__(self, x: np.ndarray, y: np.ndarray) -> None:
        member = as_columns(y)
        self.priors = member.mean(axis=0)
        self.means = member.T @ x / member.sum(axis=0)[:, None]
        within = x - member @ self.means
        self.covariance = within.T @ within / len(x)

    def factor(self, shrinkage: float) -> np.ndarray:
        """The lower Cholesky factor of (1 − s)·Σ + s·(mean variance)·I."""
        shrunk = self.covariance * (1 - shrinkage)
        shrunk.flat[:: len(shrunk) + 1] += shrinkage * (self.covariance.diagonal().mean() or 1)
        return cholesky(shrunk, lower=True, check_finite=False)

    def discriminants(self, shrinkage: float) -> tuple[np.ndarray, np.ndarray]:
        """Weights (inputs, classes) and intercepts."""
        centre = self.priors @ self.means
        weights = cho_solve((self.factor(shrinkage), True), (self.means - centre).T)
        return weights, np.log(self.priors) - ((self.means + centre).T * weights).sum(axis=0) / 2


class ShrinkageLDA(TransformerMixin, ScoringClassifier):
    """`transform` gives the axes that part the classes best, each of unit spread within a class.

    With `rest`, every direction of the inputs follows them, at that spread within a class.
    """

    def __init__(self, shrinkage: float = 0.01, axes: int | None = None, rest: float = 0) -> None:
        self.shrinkage = shrinkage
        self.axes = axes
        self.rest = rest

    def fit(self, X: np.ndarray, y: np.ndarray) -> "ShrinkageLDA":
        scatter = Scatter(*self._with_codes(X, y))
        self.weights_, self.intercept_ = scatter.discriminants(self.shrinkage)
        self.centre_ = scatter.priors @ scatter.means
        values, vectors = np.linalg.eigh((scatter.means - self.centre_) @ self.weights_)
        count = min(max(1, np.sum(values > values[-1] * 1e-9)), self.axes or len(values))
        kept = np.argsort(-values)[:count]
        self.projection_ = self.weights_ @ vectors[:, kept] / np.sqrt(values[kept].clip(1e-12))
        if self.rest:
            weight = self.rest * np.eye(self.n_features_in_)
            whitening = solve_triangular(scatter.factor(self.shrinkage), weight, lower=True).T
            self.projection_ = np.hstack([self.projection_, whitening])
        return self

    def class_scores(self, X: np.ndarray) -> np.ndarray:
        check_is_fitted(self)
        return validate_data(self, X, reset=False) @ self.weights_ + self.intercept_

    def transform(self, X: np.ndarray) -> np.ndarray:
        check_is_fitted(self)
        return (validate_data(self, X, reset=False) - self.centre_) @ self.projection_
