"""The models that a recipe can name: how each is made, and how it is tried quickly on a fold."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.svm import SVC, SVR

from leafscan_training.estimators.lda import Scatter, ShrinkageLDA
from leafscan_training.estimators.lssvm import (
    LSSVMClassifier,
    LSSVMRegressor,
    rbf,
    solve_exactly,
    squared_distances,
)
from leafscan_training.estimators.network import BPNetwork, ElmanNetwork
from leafscan_training.estimators.pls import PLS
from leafscan_training.estimators.svm import (
    MOST_ITERATIONS,
    PairwiseSVM,
    hinge_scores,
    pair_expansion,
)
from leafscan_training.estimators.targets import as_columns
from leafscan_training.parameters import Settings

FOR_NUMBERS = ("svr", "lssvm", "forest", "pls", "linear", "ridge", "bp", "elman")
FOR_CLASSES = ("svm", "lssvm", "forest", "lda")
VOTE_FLOOR = 0.01  # added to a forest's share of votes before its logarithm
_MOST_LEAVES = 1000  # of a tree, which bounds the size of the file
_TRIAL_TREES = 30
_TRIAL_TOLERANCE = 0.03  # of the margin, or of the target's spread: enough to rank settings
_TRIAL_ITERATIONS = 200  # a row. Settings that need more are judged by how far they got.

# From settings to the test rows' predictions, or to their (rows, classes seen) scores.
Trial = Callable[[Any], np.ndarray]


def make(model: str, settings: Settings, y: np.ndarray, seed: int) -> BaseEstimator:
    is_class = y.dtype.kind != "f"
    if model == "forest":
        return (RandomForestClassifier if is_class else RandomForestRegressor)(
            settings["trees"],
            max_features=settings["features"],
            min_samples_leaf=settings["leaf"],
            max_leaf_nodes=_MOST_LEAVES if len(y) > 2 * _MOST_LEAVES else None,
            random_state=seed,
        )
    estimators: dict[str, Callable[..., BaseEstimator]] = {
        "svr": lambda **given: SVR(**given, max_iter=MOST_ITERATIONS),
        "svm": PairwiseSVM,
        "lssvm": LSSVMClassifier if is_class else LSSVMRegressor,
        "pls": PLS,
        "linear": LinearRegression,
        "ridge": Ridge,
        "lda": ShrinkageLDA,
        "bp": lambda **given: BPNetwork(**given, random_state=seed),
        "elman": lambda **given: ElmanNetwork(**given, random_state=seed),
    }
    return estimators[model](**settings)


def outputs(fitted: BaseEstimator, x: np.ndarray) -> np.ndarray:
    """Predictions, or a score for each class that the fit has seen."""
    if isinstance(fitted, RandomForestClassifier):
        return np.log(fitted.predict_proba(x) + VOTE_FLOOR)
    return fitted.class_scores(x) if hasattr(fitted, "classes_") else fitted.predict(x)


def trial(model: str, x: np.ndarray, y: np.ndarray, test: np.ndarray, seed: int) -> Trial:
    """Does once, for one fold, all the work that does not depend on the settings."""
    classes = len(np.unique(y)) if y.dtype.kind != "f" else 0
    if classes == 1:
        return lambda settings: np.zeros((len(test), 1))
    if model == "lda":
        scatter = Scatter(x, y)

        def discriminate(settings: Any) -> np.ndarray:
            weights, intercepts = scatter.discriminants(**settings)
            return test @ weights + intercepts

        return discriminate
    if model in ("svr", "svm", "lssvm"):
        return _kernel_trial(model, x, y, test, classes)

    def refit(settings: Any) -> np.ndarray:
        if "trees" in settings:
            settings = settings | {"trees": min(settings["trees"], _TRIAL_TREES)}
        return outputs(make(model, settings, y, seed).fit(x, y), test)

    return refit


def _kernel_trial(
    model: str, x: np.ndarray, y: np.ndarray, test: np.ndarray, classes: int
) -> Trial:
    among, to_test = squared_distances(x, x), squared_distances(test, x)
    columns = as_columns(y)
    libsvm = {"kernel": "precomputed", "max_iter": _TRIAL_ITERATIONS * len(y)}
    libsvm["tol"] = _TRIAL_TOLERANCE * (1 if classes else y.std() or 1)

    def run(settings: Any) -> np.ndarray:
        kernel, across = rbf(among, settings["gamma"]), rbf(to_test, settings["gamma"])
        if model == "lssvm":
            weights, intercepts = solve_exactly(kernel, columns, settings["alpha"])
            values = across @ weights + intercepts
            return values if classes else values[:, 0]
        if model == "svr":
            svr = SVR(**settings, **libsvm).fit(kernel, y)
            return across[:, svr.support_] @ svr.dual_coef_.ravel() + svr.intercept_
        svc = SVC(**settings, **libsvm, class_weight="balanced").fit(kernel, y)
        weights, intercepts = pair_expansion(svc)
        return hinge_scores(across[:, svc.support_] @ weights + intercepts, classes)

    return run
