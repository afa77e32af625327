"""Searches propose points in the unit cube to one evaluator, and know nothing of models."""

from collections.abc import Callable

import numpy as np

from leafscan_training.searches.bayes import bayes
from leafscan_training.searches.evaluator import Budget, Evaluator
from leafscan_training.searches.genetic import genetic
from leafscan_training.searches.grid import grid
from leafscan_training.searches.swarm import swarm

SEARCHES: dict[str, Callable[[Evaluator, Budget, np.random.Generator], None]] = {
    "grid": grid,
    "ga": genetic,
    "pso": swarm,
    "bayes": bayes,
}

__all__ = ["SEARCHES", "Budget", "Evaluator"]
