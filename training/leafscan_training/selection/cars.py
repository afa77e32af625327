"""Competitive adaptive reweighted sampling (CARS)."""

from collections.abc import Iterator

import numpy as np

from leafscan_training.estimators.pls import pls_path
from leafscan_training.estimators.targets import as_columns
from leafscan_training.selection.selector import Offer, Selector
from leafscan_training.splits import grouped_folds

RUNS = 50
FOLDS = 10
COMPONENTS = 15
SAMPLED_SHARE = 0.8
FEWEST_DRAWS = 100  # with one draw a band, a few bands lose their best by mere chance


class CARS(Selector):
    """Each run fits PLS to a sample of rows, and lets the bands compete by coefficient size.

    The share that may survive shrinks exponentially, from all bands to two. A band's importance is
    the share of the runs that it survived.
    """

    def _offers(self, x: np.ndarray, y: np.ndarray, groups: np.ndarray) -> Iterator[Offer]:
        rng = np.random.default_rng(self.random_state)
        y = as_columns(y)
        rows, bands = x.shape
        folds = grouped_folds(groups, FOLDS, self.random_state)
        alive = np.arange(bands)
        self.importance_ = np.zeros(bands)
        for run, quota in enumerate(np.geomspace(bands, min(2, bands), RUNS).round().astype(int)):
            before = len(alive)
            if run:
                sample = rng.choice(rows, round(SAMPLED_SHARE * rows), replace=False)
                weights = pls_path(x[np.ix_(sample, alive)], y[sample], COMPONENTS)[0][-1]
                size = np.linalg.norm(weights, axis=1) + 1e-300
                fittest = np.argsort(-size)[:quota]
                drawn = rng.choice(
                    fittest, max(bands, FEWEST_DRAWS), p=size[fittest] / size[fittest].sum()
                )
                alive = alive[np.unique(drawn)]
            self.importance_[alive] += 1 / RUNS
            if not run or len(alive) < before:
                yield alive, _pls_error(x[:, alive], y, folds)


def _pls_error(x: np.ndarray, y: np.ndarray, folds: list[tuple[np.ndarray, np.ndarray]]) -> float:
    squares = np.zeros(min(COMPONENTS, x.shape[1]))
    for train, test in folds:
        weights, intercepts = pls_path(x[train], y[train], len(squares))
        squares += np.square(x[test] @ weights + intercepts[:, None] - y[test]).sum(axis=(1, 2))
    return np.sqrt(squares.min() / len(y))
