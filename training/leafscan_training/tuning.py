"""Cross-validated error as a function of a model's settings, and the search over it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from leafscan_training.outcome import SearchTrace
from leafscan_training.parameters import Settings, Space
from leafscan_training.recipe import Search
from leafscan_training.searches import SEARCHES, Budget, Evaluator

# Settings are dropped once their squared error so far exceeds the best one's on the same folds by
# this share, times the share of rows still to come.
RACE_MARGIN = 0.6
_ROWS_BEFORE_RACING = 20


class InnerFold(NamedTuple):
    size: int
    predict: Callable[[Settings], np.ndarray]
    squared_error: Callable[[np.ndarray], float]  # summed over the fold's test rows


class CrossValidation:
    """Fits no settings twice, and gives up on those that are clearly behind the best."""

    def __init__(self, folds: Sequence[InnerFold], space: Space) -> None:
        self._folds, self._space = folds, space
        self._seen = np.cumsum([fold.size for fold in folds])
        self._best_running = np.full(len(folds), np.inf)
        self.errors: dict[tuple, float] = {}
        self.best_settings: Settings = {}
        self.best_outputs: list[np.ndarray] = []

    def __call__(self, point: np.ndarray) -> float:
        settings = self._space.at(point)
        key = tuple(settings[name] for name in self._space.ranges)
        if key not in self.errors:
            self.errors[key] = float(np.sqrt(self._total(settings) / self._seen[-1]))
        return self.errors[key]

    def _total(self, settings: Settings) -> float:
        outputs, running, total = [], [], 0.0
        for fold, seen, best in zip(self._folds, self._seen, self._best_running, strict=True):
            outputs.append(fold.predict(settings))
            total += fold.squared_error(outputs[-1])
            running.append(total)
            margin = 1 + RACE_MARGIN * (1 - seen / self._seen[-1])
            if seen >= _ROWS_BEFORE_RACING and total > margin * best > 0:
                return self._best_running[-1] * total / best
        if total < self._best_running[-1]:
            self._best_running = np.array(running)
            self.best_settings, self.best_outputs = settings, outputs
        return total


def tune(
    folds: Sequence[InnerFold], space: Space, search: Search, seed: int
) -> tuple[Settings, list[np.ndarray], SearchTrace | None]:
    """The best settings, their outputs on each fold, and how the search went."""
    error = CrossValidation(folds, space)
    evaluate = Evaluator(error, len(space.ranges))
    if search.method == "none" or not space.ranges:
        error(evaluate.best_point)
        return error.best_settings, error.best_outputs, None
    budget = Budget(search.population, search.rounds)
    SEARCHES[search.method](evaluate, budget, np.random.default_rng(seed))
    trace = SearchTrace(
        search.method,
        tuple(space.ranges),
        np.array(list(error.errors)),
        np.array(list(error.errors.values())),
        np.array(evaluate.best_by_round),
        np.array(evaluate.mean_by_round),
    )
    return error.best_settings, error.best_outputs, trace
