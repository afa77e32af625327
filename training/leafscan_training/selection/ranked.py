"""Rank the inputs, then add them in that order for as long as a linear model gains."""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import entr
from sklearn.preprocessing import minmax_scale, scale

from leafscan_training.estimators.targets import as_columns
from leafscan_training.selection.selector import Offer, Selector
from leafscan_training.splits import grouped_folds

MOST_STEPS = 100
_RIDGE = 0.1


class _Ranked(Selector):
    def _importance(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _offers(self, x: np.ndarray, y: np.ndarray, groups: np.ndarray) -> Iterator[Offer]:
        y = as_columns(y)
        self.importance_ = self._importance(x, y)
        order = np.argsort(-self.importance_, kind="stable")[: max(MOST_STEPS, self.keep or 0)]
        x = scale(x[:, order])
        squares = np.zeros(len(order))
        for train, test in grouped_folds(groups, 10, self.random_state):
            centred, y_mean = x - x[train].mean(axis=0), y[train].mean(axis=0)
            gram = centred[train].T @ centred[train] + _RIDGE * np.eye(len(order))
            # The Cholesky factor of the first k inputs is a corner of the whole one, so a running
            # sum gives the predictions of every step at once.
            basis = solve_triangular(np.linalg.cholesky(gram), centred.T, lower=True)
            effects = basis[:, train] @ (y[train] - y_mean)
            predicted = y_mean + np.cumsum(basis[:, test, None] * effects[:, None, :], axis=0)
            squares += np.square(predicted - y[test]).sum(axis=(1, 2))
        for count, total in enumerate(squares, 1):
            yield order[:count], np.sqrt(total / len(y))


class Pearson(_Ranked):
    """By the size of the correlation with the target, or with the class that it marks best."""

    def _importance(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return np.abs(scale(x).T @ scale(y)).max(axis=1) / len(x)


class EntropyWeights(_Ranked):
    """With each input scaled to 0..1 and p = x/Σx, the weight is 1 + Σ p·ln p / ln n."""

    def _importance(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        x = minmax_scale(x).clip(0)
        totals = x.sum(axis=0)
        entropy = entr(x / np.where(totals > 0, totals, 1)).sum(axis=0) / np.log(len(x))
        weights = np.where(totals > 0, 1 - entropy, 0)
        return weights / (weights.sum() or 1)
