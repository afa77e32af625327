"""Least-squares SVM with an RBF kernel: kernel ridge regression with a free intercept."""

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from leafscan_training.estimators.targets import ScoringClassifier, as_columns

EXACT_ROWS = 3000  # above this, the model is built on CENTRES of the rows, and fitted to all
CENTRES = 1000
_CHUNK = 2000


def squared_distances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    distances = -2 * a @ b.T
    distances += np.square(a).sum(axis=1)[:, None]
    distances += np.square(b).sum(axis=1)
    return np.maximum(distances, 0, out=distances)


def rbf(distances: np.ndarray, gamma: float) -> np.ndarray:
    kernel = distances * -gamma
    # Without a floor, far rows give subnormal numbers, on which a solver is many times slower.
    return np.exp(np.maximum(kernel, -50, out=kernel), out=kernel)


def solve_exactly(kernel: np.ndarray, y: np.ndarray, alpha: float) -> tuple[np.ndarray, np.ndarray]:
    """(K + αI)·w + b = y with Σw = 0, by one Cholesky factor. Overwrites `kernel`."""
    kernel.flat[:: len(kernel) + 1] += alpha
    factor = cho_factor(kernel.T, lower=True, overwrite_a=True, check_finite=False)
    solved = cho_solve(factor, np.column_stack([np.ones(len(y)), y]), check_finite=False)
    intercept = solved[:, 1:].sum(axis=0) / solved[:, 0].sum()
    return solved[:, 1:] - solved[:, :1] * intercept, intercept


class _LSSVM(BaseEstimator):
    def __init__(self, alpha: float = 1.0, gamma: float = 0.1) -> None:
        self.alpha = alpha
        self.gamma = gamma

    def _solve(self, X: np.ndarray, y: np.ndarray) -> None:
        if len(X) <= EXACT_ROWS:
            self.centres_ = X.copy()
            kernel = rbf(squared_distances(X, X), self.gamma)
            self.weights_, self.intercept_ = solve_exactly(kernel, y, self.alpha)
            return
        # Nyström: ridge regression in the span of the centres, in memory that does not grow.
        self.centres_ = X[np.random.default_rng(0).choice(len(X), CENTRES, replace=False)]
        values, vectors = np.linalg.eigh(self._kernel(self.centres_))
        usable = values > values[-1] * 1e-13
        basis = vectors[:, usable] / np.sqrt(values[usable])
        gram = np.diag(np.append(np.full(usable.sum(), float(self.alpha)), 0))
        moment = np.zeros((len(gram), y.shape[1]))
        for start in range(0, len(X), _CHUNK):
            features = self._kernel(X[start : start + _CHUNK]) @ basis
            features = np.column_stack([features, np.ones(len(features))])
            gram += features.T @ features
            moment += features.T @ y[start : start + _CHUNK]
        solved = np.linalg.solve(gram, moment)
        self.weights_, self.intercept_ = basis @ solved[:-1], solved[-1]

    def _kernel(self, X: np.ndarray) -> np.ndarray:
        return rbf(squared_distances(X, self.centres_), self.gamma)

    def _outputs(self, X: np.ndarray) -> np.ndarray:
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, dtype=float)
        chunks = np.split(X, range(_CHUNK, len(X), _CHUNK))
        return np.vstack([self._kernel(x) @ self.weights_ for x in chunks]) + self.intercept_


class LSSVMRegressor(RegressorMixin, _LSSVM):
    """The kernel is exp(−gamma·d²), and `alpha` is one over the γ of the LS-SVM literature."""

    def fit(self, X: np.ndarray, y: np.ndarray) -> "LSSVMRegressor":
        X, y = validate_data(self, X, y, dtype=float, y_numeric=True)
        self._solve(X, y[:, None].astype(float))
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self._outputs(X)[:, 0]


class LSSVMClassifier(ScoringClassifier, _LSSVM):
    """One output for each class, all from the same factor."""

    def fit(self, X: np.ndarray, y: np.ndarray) -> "LSSVMClassifier":
        X, codes = self._with_codes(X, y)
        self._solve(X, as_columns(codes))
        return self

    def class_scores(self, X: np.ndarray) -> np.ndarray:
        return self._outputs(X)
