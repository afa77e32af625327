"""The outer loop of nested validation: which rows are held out, and what they say."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.preprocessing import scale

from leafscan.errors import InputError
from leafscan.predict.model_file import Interval
from leafscan_training.calibration import fit_interval
from leafscan_training.choice import choose
from leafscan_training.dataset import Dataset
from leafscan_training.fitting import Fitted, Task
from leafscan_training.outcome import Scores
from leafscan_training.recipe import Recipe, Split
from leafscan_training.scores import class_scores, regression_scores, squared_errors
from leafscan_training.splits import (
    Fold,
    codes,
    grouped_folds,
    joined,
    kennard_stone,
    stratified_split,
)

FEWEST_TRAINING_ROWS = 3


def leaves_and_groups(dataset: Dataset) -> tuple[np.ndarray, np.ndarray]:
    """Rows that agree in every number are one leaf, whatever their ids and groups say."""
    leaves, named = codes(np.column_stack([dataset.x, codes(dataset.y)])), codes(dataset.groups)
    if not named.any():
        raise InputError(
            f"All rows have the same {dataset.group_by or 'leaf'}, so none can be held out",
            "Name another column with --group.",
        )
    groups = joined(named, leaves)
    # Coarse numbers also agree by chance, and can then chain most of the table together.
    return leaves, groups if groups.max() + 1 >= min(named.max() + 1, 5) else named


def outer_folds(dataset: Dataset, groups: np.ndarray, split: Split, seed: int) -> list[Fold]:
    strata = dataset.y if dataset.is_class else None
    if split.by is not None:
        columns = {name.lower(): cells for name, cells in dataset.columns.items()}
        if split.by.lower() not in columns:
            raise InputError(
                f"The recipe stratifies by {split.by}, and the table has no such column",
                f"It has: {', '.join(dataset.columns)}.",
            )
        strata = columns[split.by.lower()]
    seeds = range(seed * split.repeats, (seed + 1) * split.repeats)
    if split.method == "kfold":
        folds = [fold for s in seeds for fold in grouped_folds(groups, split.folds, s, strata)]
    elif split.method == "stratified":
        strata = dataset.y if strata is None else strata
        folds = [stratified_split(groups, strata, split.test_share, s) for s in seeds]
    else:
        x = scale(dataset.x) if dataset.source.kind == "features" else dataset.x
        folds = [kennard_stone(x, groups, split.test_share)]
    for train, test in folds:
        if len(train) < FEWEST_TRAINING_ROWS or (dataset.is_class and len({*dataset.y[train]}) < 2):
            raise InputError(
                f"With {dataset.group_by or 'row'} {dataset.groups[test[0]]} held out, too few "
                f"rows or kinds of {dataset.target} are left to train on",
                "Add rows, or name a column with more and smaller groups with --group.",
            )
    return folds


def describe(dataset: Dataset, split: Split, folds: Sequence[Fold]) -> str:
    repeats = 1 if split.method == "kennard-stone" else split.repeats
    words = f"{len(folds) // repeats} folds"
    if split.method != "kfold":
        name = "stratified" if split.method == "stratified" else "Kennard-Stone"
        words = f"a {name} split of {len(folds[0][0])} to {len(folds[0][1])} rows"
    if repeats > 1:
        words += f", {repeats} times"
    return words + (f", each {dataset.group_by} held out whole" if dataset.group_by else "")


def score(y: np.ndarray, predicted: np.ndarray, inputs: int = 0) -> Scores:
    """`predicted` has versions first: the rows as measured, and perhaps tilted."""
    if predicted.ndim == 3:
        return class_scores(y, predicted[0])
    scores = regression_scores(y, predicted[0], inputs)
    if len(predicted) > 1:
        scores["rmse_tilted"] = float(np.sqrt(np.square(predicted[1:] - y).mean()))
    return scores


@dataclass(frozen=True)
class Round:
    """One task, with every candidate fitted and the choice among them made."""

    task: Task
    fits: list[Fitted]
    chosen: list[int]

    @classmethod
    def of(cls, task: Task, fits: list[Fitted], recipe: Recipe) -> "Round":
        return cls(task, fits, choose(task, [fit.inner for fit in fits], recipe))

    def tested(self, members: Sequence[int]) -> np.ndarray:
        """The mean of these candidates on the test rows; with none, the baseline."""
        task = self.task
        baseline = np.stack([task.baseline(task.train, len(task.test))] * len(self.fits[0].inner))
        return np.mean([self.fits[member].tested for member in members] or [baseline], axis=0)

    def inner(self) -> np.ndarray:
        baseline = np.stack([self.task.inner_baseline] * len(self.fits[0].inner))
        return np.mean([self.fits[member].inner for member in self.chosen] or [baseline], axis=0)


def interval_for(round_: Round, outer: Sequence[Round], recipe: Recipe) -> Interval:
    """From errors on rows that are not among this round's test rows.

    Those of the outer folds are free of all choice. A single split has too few of them, and takes
    the inner folds' instead.
    """
    task = round_.task
    rows, predicted = task.inner_rows, round_.inner()
    if recipe.split.method == "kfold":
        rows = np.concatenate([other.task.test for other in outer])
        predicted = np.hstack([other.tested(other.chosen) for other in outer])
        apart = ~np.isin(rows, task.test)
        rows, predicted = rows[apart], predicted[:, apart]
    predicted = predicted if recipe.tilted else predicted[:1]
    rows = np.tile(rows, len(predicted))
    return fit_interval(task.y[rows], predicted.ravel(), task.groups[rows])


def beats_baseline(y: np.ndarray, predicted: np.ndarray, baseline: np.ndarray) -> bool:
    """By more than its standard error, and also against the best constant in hindsight."""
    errors = squared_errors(y, predicted)
    gains = squared_errors(y, baseline) - errors
    spread = y.var() if predicted.ndim == 1 else 1 - np.square(np.bincount(y) / len(y)).sum()
    return bool(gains.mean() > gains.std() / np.sqrt(len(y)) and errors.mean() < 0.98 * spread)
