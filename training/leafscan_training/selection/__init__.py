"""Ways to keep fewer inputs. Each is fitted inside every fold, on that fold's training rows."""

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.decomposition import PCA

from leafscan_training.estimators.lda import ShrinkageLDA
from leafscan_training.recipe import Selection
from leafscan_training.selection.cars import CARS
from leafscan_training.selection.discriminant import best_shrinkage
from leafscan_training.selection.elimination import ForestElimination
from leafscan_training.selection.ranked import EntropyWeights, Pearson

_SELECTORS = {
    "pearson": Pearson,
    "entropy": EntropyWeights,
    "rfe": ForestElimination,
    "cars": CARS,
}


def fit_selection(
    selection: Selection, x: np.ndarray, y: np.ndarray, groups: np.ndarray, seed: int
) -> BaseEstimator:
    method, keep = selection.method, selection.keep
    if method == "pca":
        return PCA(min(keep, *x.shape) if keep else 0.99, svd_solver="full").fit(x)
    if method == "lda":
        shrinkage = selection.shrinkage or best_shrinkage(x, y, groups)
        return ShrinkageLDA(shrinkage, keep, selection.rest).fit(x, y)
    return _SELECTORS[method](keep, seed).fit(x, y, groups)
