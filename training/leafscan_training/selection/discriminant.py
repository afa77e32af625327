"""The shrinkage for a projection onto discriminant axes."""

import numpy as np

from leafscan_training.estimators.lda import Scatter
from leafscan_training.splits import grouped_folds

_TRIED = np.geomspace(0.3, 1e-7, 11)


def best_shrinkage(x: np.ndarray, y: np.ndarray, groups: np.ndarray) -> float:
    """The one at which LDA itself is right most often; of equals, the strongest."""
    right = np.zeros(len(_TRIED))
    for train, test in grouped_folds(groups, 5, seed=0, classes=y):
        scatter, classes = Scatter(x[train], y[train]), np.unique(y[train])
        for index, shrinkage in enumerate(_TRIED):
            weights, intercepts = scatter.discriminants(shrinkage)
            right[index] += np.sum(classes[(x[test] @ weights + intercepts).argmax(1)] == y[test])
    return float(_TRIED[right.argmax()])
