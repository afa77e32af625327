"""A coarse grid, then ever finer ones around the best point."""

from itertools import product

import numpy as np

from leafscan_training.searches.evaluator import PROGRESS, Budget, Evaluator

FINEST_STEP = 1 / 40


def grid(evaluate: Evaluator, budget: Budget, rng: np.random.Generator) -> None:
    dimensions = evaluate.dimensions
    count = {1: 9, 2: 5}.get(dimensions, 3)
    coarse = np.array(list(product(np.linspace(0, 1, count), repeat=dimensions)))
    # From the middle outward: an early good point lets the evaluator drop bad ones sooner.
    evaluate(coarse[np.argsort(np.abs(coarse - 0.5).sum(axis=1), kind="stable")])

    around = np.array(list(product((0, -1, 1), repeat=dimensions)))
    step = 0.5 / (count - 1)
    for _ in range(budget.rounds - 1):
        before = evaluate.best_error
        evaluate(np.clip(evaluate.best_point + step * around, 0, 1))
        # The step is kept while it pays, so the grid can walk along a narrow valley.
        if evaluate.best_error >= before * (1 - PROGRESS):
            step /= 2
        if step < FINEST_STEP:
            return
