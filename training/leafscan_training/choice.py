"""Which candidates to keep, judged by their predictions in the inner folds."""

from collections.abc import Sequence

import numpy as np

from leafscan_training.fitting import Task
from leafscan_training.recipe import Recipe
from leafscan_training.scores import squared_errors

TIE = 2.0  # standard errors
MOST_GIVEN_UP = 0.03  # of the variance that the best model explains
CLEARLY_STEADIER = 0.6  # of the squared error on tilted leaves


def choose(task: Task, inner: Sequence[np.ndarray], recipe: Recipe) -> list[int]:
    """The candidates to average; none where the best is no better than the baseline."""
    y = task.y[task.inner_rows]

    def errors(members: list[int]) -> np.ndarray:
        """(versions, rows)"""
        mean = np.mean([inner[member] for member in members], axis=0)
        return np.array([squared_errors(y, version) for version in mean])

    def best(tilt_weight: float) -> list[int]:
        def error(members: list[int]) -> float:
            flat, *tilted = errors(members).mean(axis=1)
            return flat + tilt_weight * sum(tilted)

        members: list[int] = []
        while len(members) < min(recipe.average, len(inner)):
            grown = min(([*members, i] for i in range(len(inner)) if i not in members), key=error)
            if members and error(grown) >= (1 - recipe.min_gain) * error(members):
                break
            members = grown
        return members

    chosen = best(tilt_weight=recipe.tilted)
    flat, *tilted = errors(chosen)
    explained = squared_errors(y, task.inner_baseline).mean() - flat.mean()
    if explained <= 0:
        return []
    if not tilted or recipe.tilted or not any(c.copies for c in recipe.candidates):
        return chosen
    # Where the table cannot tell models apart, take the one that survives a tilted leaf.
    tie = flat.mean() + min(TIE * flat.std() / np.sqrt(len(y)), MOST_GIVEN_UP * explained)
    tied = [m for m in map(best, (0, 0.03, 0.1, 0.3, 1)) if errors(m)[0].mean() <= tie]
    steadiest = min(tied, key=lambda members: errors(members)[1].mean())
    is_clear = errors(steadiest)[1].mean() < CLEARLY_STEADIER * tilted[0].mean()
    return steadiest if is_clear else chosen
