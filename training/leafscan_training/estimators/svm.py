"""LIBSVM's pairwise classifiers as one kernel expansion, with a smooth score for each class."""

from itertools import combinations

import numpy as np
from sklearn.svm import SVC
from sklearn.utils.validation import check_is_fitted, validate_data

from leafscan_training.estimators.targets import ScoringClassifier

MOST_ITERATIONS = 2_000_000


def pair_signs(classes: int) -> np.ndarray:
    """(pairs, classes): +1 for the class that a positive decision favours, −1 for its rival."""
    first, second = np.triu_indices(classes, 1)
    return np.eye(classes)[first] - np.eye(classes)[second]


def pair_expansion(svc: SVC) -> tuple[np.ndarray, np.ndarray]:
    """Weights (support vectors, pairs) and intercepts, from LIBSVM's packed layout."""
    classes = len(svc.classes_)
    if classes == 2:  # here alone, scikit-learn turns the sign round
        return -svc.dual_coef_.T, -svc.intercept_
    ends = np.cumsum(svc.n_support_)
    own = [slice(end - count, end) for end, count in zip(ends, svc.n_support_, strict=True)]
    weights = np.zeros((ends[-1], len(svc.intercept_)))
    for pair, (a, b) in enumerate(combinations(range(classes), 2)):
        weights[own[a], pair] = svc.dual_coef_[b - 1, own[a]]
        weights[own[b], pair] = svc.dual_coef_[a, own[b]]
    return weights, svc.intercept_


def hinge_scores(decisions: np.ndarray, classes: int) -> np.ndarray:
    """Minus the hinge loss of each class over its pairs. Unlike votes, this has no steps."""
    signs = pair_signs(classes)
    return np.minimum(decisions - 1, 0) @ (signs > 0) + np.minimum(-decisions - 1, 0) @ (signs < 0)


class PairwiseSVM(ScoringClassifier):
    def __init__(self, C: float = 1.0, gamma: float = 0.1) -> None:
        self.C = C
        self.gamma = gamma

    def fit(self, X: np.ndarray, y: np.ndarray) -> "PairwiseSVM":
        self.svc_ = SVC(
            C=self.C,
            gamma=self.gamma,
            class_weight="balanced",
            decision_function_shape="ovo",
            max_iter=MOST_ITERATIONS,
        ).fit(*self._with_codes(X, y))
        return self

    def class_scores(self, X: np.ndarray) -> np.ndarray:
        check_is_fitted(self)
        decisions = self.svc_.decision_function(validate_data(self, X, reset=False, dtype=float))
        if decisions.ndim == 1:
            decisions = -decisions[:, None]
        return hinge_scores(decisions, len(self.classes_))
