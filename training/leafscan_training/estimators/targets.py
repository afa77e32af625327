"""Classes as numbers that a least-squares method can fit."""

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data


def as_columns(y: np.ndarray) -> np.ndarray:
    """(rows, 1) for a number; for classes, a column of 0 and 1 for each."""
    return y[:, None] if y.dtype.kind == "f" else (y[:, None] == np.unique(y)).astype(float)


class ScoringClassifier(ClassifierMixin, BaseEstimator):
    """A classifier whose `class_scores` are (rows, classes), also where there are only two."""

    def class_scores(self, X: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def predict(self, X: np.ndarray) -> np.ndarray:
        best = self.class_scores(X).argmax(axis=1)
        return self.classes_[best]

    def _with_codes(self, X: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        X, y = validate_data(self, X, y, dtype=float)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        return X, codes
