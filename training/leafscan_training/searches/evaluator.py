"""The one evaluator that every search talks to."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

PROGRESS = 0.002  # a smaller relative gain does not count as one


class Budget(NamedTuple):
    """The most that a search may spend. It stops earlier once it has converged."""

    population: int = 20
    rounds: int = 100


class Evaluator:
    """Scores points of the unit cube, a round at a time, and remembers every round."""

    def __init__(self, error: Callable[[np.ndarray], float], dimensions: int) -> None:
        self._error = error
        self.dimensions = dimensions
        self.best_point = np.full(dimensions, 0.5)
        self.best_error = np.inf
        self.best_by_round: list[float] = []
        self.mean_by_round: list[float] = []

    def __call__(self, points: np.ndarray) -> np.ndarray:
        errors = np.array([self._error(point) for point in points])
        if errors.min() < self.best_error:
            self.best_point, self.best_error = points[errors.argmin()].copy(), errors.min()
        self.best_by_round.append(self.best_error)
        self.mean_by_round.append(errors.mean())
        return errors

    def stalled(self, rounds: int) -> bool:
        """Whether the last `rounds` rounds brought nothing."""
        history = self.best_by_round
        return len(history) > rounds and history[-1] >= history[-1 - rounds] * (1 - PROGRESS)


def spread_points(count: int, dimensions: int, rng: np.random.Generator) -> np.ndarray:
    """A Latin hypercube: a first round that leaves no stretch of any axis untried."""
    slots = rng.permuted(np.tile(np.arange(count), (dimensions, 1)), axis=1).T
    return (slots + rng.random(slots.shape)) / count
