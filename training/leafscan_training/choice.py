"""Which candidates to keep, judged by their predictions in the inner folds."""

from collections.abc import Sequence

import numpy as np

from leafscan_training.fitting import Task
from leafscan_training.recipe import Recipe
from leafscan_training.scores import squared_errors

WORTH_ADDING = 0.99  # a further member must lower the squared error to this share
CLEARLY_STEADIER = 0.5  # of the squared error on tilted leaves


def choose(task: Task, inner: Sequence[np.ndarray], recipe: Recipe) -> list[int]:
    """The candidates to average; none where the best is no better than the baseline."""
    y = task.y[task.inner_rows]

    def errors(members: list[int]) -> np.ndarray:
        """(versions, rows)"""
        mean = np.mean([inner[member] for member in members], axis=0)
        return np.array([squared_errors(y, version) for version in mean])

    def best_of(allowed: Sequence[int]) -> list[int]:
        members: list[int] = []
        lowest = np.inf
        while len(members) < min(recipe.average, len(allowed)):
            error, member = min(
                (errors([*members, other])[: 1 + recipe.tilted].mean(), other)
                for other in allowed
                if other not in members
            )
            if error >= WORTH_ADDING * lowest:
                break
            members, lowest = [*members, member], error
        return members

    chosen = best_of(range(len(inner)))
    if errors(chosen)[0].mean() >= squared_errors(y, task.inner_baseline).mean():
        return []
    steady = best_of([i for i, candidate in enumerate(recipe.candidates) if candidate.copies])
    if steady and len(inner[0]) > 1:
        # Where the table cannot tell two models apart, take the one that survives a tilted leaf.
        (flat, tilted), (steady_flat, steady_tilted) = errors(chosen), errors(steady)
        is_tie = steady_flat.mean() <= flat.mean() + flat.std() / np.sqrt(len(y))
        if is_tie and steady_tilted.mean() < CLEARLY_STEADIER * tilted.mean():
            return steady
    return chosen
