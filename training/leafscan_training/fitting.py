"""Prepare, tune and fit candidates on one set of training rows, which is all that they see."""

import time
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import FunctionTransformer
from threadpoolctl import ThreadpoolController

from leafscan_training import kinds
from leafscan_training.blend import Member, transformed, with_all_classes
from leafscan_training.calibration import fit_sharpness, probabilities
from leafscan_training.estimators.scaling import SCALINGS, floored_log
from leafscan_training.outcome import SearchTrace
from leafscan_training.parameters import Settings, Space
from leafscan_training.recipe import Candidate, Recipe
from leafscan_training.scores import squared_errors
from leafscan_training.selection import fit_selection
from leafscan_training.splits import Fold, grouped_folds
from leafscan_training.tuning import InnerFold, tune
from leafscan_training.views import View

SEARCH_ROWS = 2500  # a larger table is tuned on a sample, and then fitted on all its rows
TRIAL_ROWS = 1000  # the most, copies included, that an inner fold is fitted on


@dataclass(frozen=True)
class Task:
    """One outer fold, or with no test rows the fit that is exported."""

    train: np.ndarray
    test: np.ndarray
    inner: list[Fold]
    y: np.ndarray  # of all rows: floats, or class codes
    groups: np.ndarray
    seed: int
    target_scale: tuple[float, float]  # models are fitted to (y − first) / second

    @property
    def classes(self) -> int:
        return 0 if self.y.dtype.kind == "f" else self.y.max() + 1

    @property
    def inner_rows(self) -> np.ndarray:
        return np.concatenate([test for _, test in self.inner])

    @property
    def inner_baseline(self) -> np.ndarray:
        return np.concatenate([self.baseline(train, len(test)) for train, test in self.inner])

    def scaled(self, rows: np.ndarray) -> np.ndarray:
        offset, spread = self.target_scale
        return self.y[rows] if self.classes else (self.y[rows] - offset) / spread

    def baseline(self, train: np.ndarray, count: int) -> np.ndarray:
        """`count` times the mean of these rows, or the shares of their classes."""
        y = np.eye(self.classes)[self.y[train]] if self.classes else self.y[train]
        return np.repeat(y.mean(axis=0)[None], count, axis=0)


@dataclass(frozen=True)
class Fitted:
    """Predictions are (versions, rows), or probabilities (versions, rows, classes)."""

    inner: np.ndarray  # for Task.inner_rows, each from the inner fold that had not seen it
    tested: np.ndarray
    member: Member | None  # kept only where there are no test rows
    settings: Settings
    search: SearchTrace | None
    seconds: float


def make_task(
    fold: Fold, y: np.ndarray, groups: np.ndarray, leaves: np.ndarray, recipe: Recipe, seed: int
) -> Task:
    train, is_class = fold[0], y.dtype.kind != "f"
    sample = train
    if len(train) > SEARCH_ROWS:
        shuffled = np.random.default_rng(seed).permutation(train)
        evenly = np.linspace(0, len(train) - 1, SEARCH_ROWS).astype(int)
        sample = shuffled[np.argsort(y[shuffled], kind="stable")][evenly]
    # With a single group left to train on, tuning can only hold out its leaves.
    groups = next(g for g in (groups, leaves, np.arange(len(y))) if np.ptp(g[sample]))
    folds = grouped_folds(
        groups[sample], recipe.split.inner_folds, seed, y[sample] if is_class else None
    )
    offset, spread = y[train].mean(), y[train].std()
    if recipe.scale_target == "unit":
        offset, spread = y[train].min(), np.ptp(y[train])
    inner = [(sample[a], sample[b]) for a, b in folds]
    return Task(*fold, inner, y, groups, seed, (float(offset), float(spread) or 1.0))


_thread_pools = cache(ThreadpoolController)


@contextmanager
def _quick_and_repeatable() -> Iterator[None]:
    """One thread, so that sums run in one order whatever the number of jobs."""
    with (
        _thread_pools().limit(limits=1),
        config_context(assume_finite=True, skip_parameter_validation=True),
        warnings.catch_warnings(),
    ):
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", "The number of unique classes")
        yield


@_quick_and_repeatable()
def fit_candidates(task: Task, view: View, candidates: Sequence[Candidate]) -> list[Fitted]:
    """The candidates share their preparation, which is fitted once in each inner fold."""
    started = time.process_time()
    prepared = []
    for train, test in task.inner:
        x, rows = view.to_fit(train)
        if len(x) > TRIAL_ROWS:
            kept = np.random.default_rng(task.seed).permutation(len(x))[:TRIAL_ROWS]
            x, rows = x[kept], rows[kept]
        steps = _fit_steps(candidates[0], x, rows, task)
        prepared.append(
            (transformed(steps, x), task.scaled(rows), transformed(steps, view.to_test(test)))
        )
    steps = _fit_steps(candidates[0], *view.to_fit(task.inner_rows), task)
    shared_s = (time.process_time() - started) / len(candidates)

    results = []
    for candidate in candidates:
        started = time.process_time()
        fitted = _fit(task, view, candidate, prepared, steps)
        results.append(replace(fitted, seconds=shared_s + time.process_time() - started))
    return results


def _fit_steps(
    candidate: Candidate, x: np.ndarray, rows: np.ndarray, task: Task
) -> list[BaseEstimator]:
    steps = [FunctionTransformer(floored_log).fit(x)] if candidate.log else []
    steps.append(SCALINGS[candidate.scale]().fit(transformed(steps, x)))
    if candidate.select and np.ptp(task.y[rows]):
        x, groups = transformed(steps, x), task.groups[rows]
        steps.append(fit_selection(candidate.select, x, task.y[rows], groups, task.seed))
    return steps


def _fit(
    task: Task,
    view: View,
    candidate: Candidate,
    prepared: list[tuple[np.ndarray, np.ndarray, np.ndarray]],
    steps: list[BaseEstimator],
) -> Fitted:
    x, rows = view.to_fit(task.train)
    x, y = transformed(steps, x), task.scaled(rows)
    versions = len(view.testing)
    judged = versions if candidate.copies else 1  # what is fitted on copies is tuned for tilt too
    folds = [
        InnerFold(
            judged * len(test),
            partial(_predict, task, kinds.trial(candidate.model, *fold, task.seed), fold[1]),
            partial(_squared_errors, task, np.tile(task.y[test], judged)),
        )
        for fold, (_, test) in zip(prepared, task.inner, strict=True)
    ]
    space = Space(candidate.model, candidate.params, candidate.search.method != "none", x)
    settings, outputs, search = tune(folds, space, candidate.search, task.seed)
    inner = np.concatenate([_by_version(output, versions) for output in outputs], axis=1)

    estimator = kinds.make(candidate.model, settings, y, task.seed).fit(x, y)
    if task.classes:
        sharpness = fit_sharpness(inner[0], task.y[task.inner_rows])
        member = Member(steps, estimator, 0, sharpness, task.classes)
        inner = _by_version(probabilities(np.concatenate(inner), sharpness), versions)
    else:
        member = Member(steps, estimator, *task.target_scale)
    if hasattr(estimator, "start_curve_"):
        best, mean = estimator.start_curve_ * task.target_scale[1]
        search = SearchTrace(estimator.start, (), np.zeros((0, 0)), np.zeros(0), best, mean)
    if not len(task.test):
        return Fitted(inner, inner[:, :0], member, settings, search, 0)
    tested = _by_version(member.predict(view.to_test(task.test)), versions)
    return Fitted(inner, tested, None, settings, None, 0)


def _predict(task: Task, trial: kinds.Trial, trained: np.ndarray, settings: Settings) -> np.ndarray:
    if task.classes:
        return with_all_classes(trial(settings), np.unique(trained), task.classes)
    return task.target_scale[0] + task.target_scale[1] * trial(settings)


def _squared_errors(task: Task, measured: np.ndarray, output: np.ndarray) -> np.ndarray:
    output = output[: len(measured)]
    if task.classes:
        output = probabilities(output, fit_sharpness(output, measured))
    return squared_errors(measured, output)


def _by_version(output: np.ndarray, versions: int) -> np.ndarray:
    return np.stack(np.split(output, versions))
