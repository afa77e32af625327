"""Cross-validated error as a function of a model's settings, and the search over it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from leafscan_training.outcome import SearchTrace
from leafscan_training.parameters import Settings, Space
from leafscan_training.recipe import Search
from leafscan_training.searches import SEARCHES, Budget, Evaluator

# Settings are dropped once they trail the best, on the rows so far, by this many standard errors.
RACE_MARGIN = 2.0
_ROWS_BEFORE_RACING = 30
ENOUGH_ROWS = 500  # once this many rows are scored, a search leaves the further folds out


class InnerFold(NamedTuple):
    size: int
    predict: Callable[[Settings], np.ndarray]
    squared_errors: Callable[[np.ndarray], np.ndarray]  # of each test row, from that output


class CrossValidation:
    """Fits no settings twice, and gives up on those that are clearly behind the best."""

    def __init__(self, folds: Sequence[InnerFold], space: Space) -> None:
        enough = np.searchsorted(np.cumsum([fold.size for fold in folds]), ENOUGH_ROWS) + 1
        self._folds, self._space = folds[: max(2, int(enough))], space
        self._best_squares = np.zeros(0)
        self.errors: dict[tuple, float] = {}
        self.best_settings: Settings = {}
        self.best_outputs: list[np.ndarray] = []

    def __call__(self, point: np.ndarray) -> float:
        settings = self._space.at(point)
        key = tuple(settings[name] for name in self._space.ranges)
        if key not in self.errors:
            self.errors[key] = float(np.sqrt(self._mean_square(settings)))
        return self.errors[key]

    def _mean_square(self, settings: Settings) -> float:
        outputs, squares, best = [], np.zeros(0), self._best_squares
        for fold in self._folds:
            outputs.append(fold.predict(settings))
            squares = np.append(squares, fold.squared_errors(outputs[-1]))
            if _ROWS_BEFORE_RACING <= len(squares) < len(best):
                behind = squares - best[: len(squares)]
                if behind.mean() > RACE_MARGIN * behind.std() / np.sqrt(len(behind)):
                    return best.mean() + behind.mean()
        if not len(best) or squares.mean() < best.mean():
            self._best_squares, self.best_settings, self.best_outputs = squares, settings, outputs
        return squares.mean()


def tune(
    folds: Sequence[InnerFold], space: Space, search: Search, seed: int
) -> tuple[Settings, list[np.ndarray], SearchTrace | None]:
    """The best settings, their outputs on each fold, and how the search went."""
    error = CrossValidation(folds, space)
    evaluate, trace = Evaluator(error, len(space.ranges)), None
    if search.method == "none" or not space.ranges:
        error(evaluate.best_point)
    else:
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
    settings, outputs = error.best_settings, error.best_outputs
    return settings, outputs + [fold.predict(settings) for fold in folds[len(outputs) :]], trace
