"""Recursive elimination by a random forest's permutation importance."""

from collections.abc import Iterator

import numpy as np
from sklearn.tree import DecisionTreeRegressor

from leafscan_training.estimators.targets import as_columns
from leafscan_training.selection.selector import Offer, Selector

TREES = 300
ONE_BY_ONE = 8  # above this many inputs, the weakest quarter goes at each step
_MOST_ROWS = 200  # that one tree is judged on


class ForestElimination(Selector):
    """Errors and importances are out of bag, and a bag holds whole groups."""

    def _offers(self, x: np.ndarray, y: np.ndarray, groups: np.ndarray) -> Iterator[Offer]:
        rng = np.random.RandomState(self.random_state)
        y, groups = as_columns(y), np.unique(groups, return_inverse=True)[1]
        alive = np.arange(x.shape[1])
        while len(alive):
            error, importance = _out_of_bag(x[:, alive].astype(np.float32), y, groups, rng)
            if len(alive) == x.shape[1]:
                self.importance_ = importance
            yield alive, error
            count = len(alive) - 1 if len(alive) <= ONE_BY_ONE else len(alive) * 3 // 4
            if self.keep and len(alive) > self.keep:
                count = max(count, self.keep)
            alive = alive[np.argsort(-importance, kind="stable")[:count]]


def _out_of_bag(
    x: np.ndarray, y: np.ndarray, groups: np.ndarray, rng: np.random.RandomState
) -> tuple[float, np.ndarray]:
    """The forest's RMSE, and how much shuffling each input raises a tree's squared error."""
    count = groups.max() + 1
    total, votes, importance = np.zeros(y.shape), np.zeros(len(y)), np.zeros(x.shape[1])
    tree = DecisionTreeRegressor(max_features=1 / 3, min_samples_split=5, random_state=rng)
    for _ in range(TREES):
        in_bag = np.bincount(rng.randint(count, size=count), minlength=count)[groups]
        out = rng.permutation(np.flatnonzero(in_bag == 0))[:_MOST_ROWS]
        if not len(out):
            continue
        nodes = tree.fit(x, y, sample_weight=in_bag.astype(float), check_input=False).tree_
        used = np.unique(nodes.feature[nodes.feature >= 0])
        # The rows as they are, then once for each input that the tree uses, with that one shuffled.
        versions = np.tile(x[out], (len(used) + 1, 1, 1))
        versions[np.arange(len(used)) + 1, :, used] = x[np.ix_(rng.permutation(out), used)].T
        predicted = nodes.predict(versions.reshape(-1, x.shape[1])).reshape(-1, *y[out].shape)
        errors = np.square(predicted - y[out]).sum(axis=2).mean(axis=1)
        importance[used] += (errors[1:] - errors[0]) / TREES
        total[out] += predicted[0]
        votes[out] += 1
    seen = votes > 0
    squares = np.square(total[seen] / votes[seen, None] - y[seen]).sum(axis=1)
    return np.sqrt(squares.mean()), importance
