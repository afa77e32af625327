"""What the selectors share: each offers subsets with their errors, and one of them is kept."""

from collections.abc import Iterator

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

Offer = tuple[np.ndarray, float]  # the columns of a subset, and its RMSE


class Selector(SelectorMixin, BaseEstimator):
    """Keeps the subset of lowest error, or the one nearest to `keep` inputs.

    A target of floats is a number, and any other is a class.
    """

    importance_: np.ndarray

    def __init__(self, keep: int | None = None, random_state: int = 0) -> None:
        self.keep = keep
        self.random_state = random_state

    def fit(self, X: np.ndarray, y: np.ndarray, groups: np.ndarray | None = None) -> "Selector":
        X, y = validate_data(self, X, y, dtype=float, ensure_min_samples=2)
        if groups is None or len(np.unique(groups)) < 2:
            groups = np.arange(len(X))
        subsets, errors = zip(*self._offers(X, y, groups), strict=True)
        self.sizes_, self.errors_ = np.array([len(s) for s in subsets]), np.array(errors)
        misfit = np.abs(self.sizes_ - self.keep) if self.keep else np.zeros(len(subsets))
        chosen = np.lexsort((self.sizes_, self.errors_, misfit))[0]
        self.support_ = np.isin(np.arange(X.shape[1]), subsets[chosen])
        return self

    def _offers(self, x: np.ndarray, y: np.ndarray, groups: np.ndarray) -> Iterator[Offer]:
        raise NotImplementedError

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
