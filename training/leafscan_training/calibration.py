"""From held-out predictions to honest uncertainty: intervals, and class probabilities."""

import numpy as np
from scipy.special import softmax

from leafscan.predict.model_file import Interval

COVERAGE = 0.9
ABSENT = -1e30  # the score of a class that a fit has not seen
_ROWS_FOR_SHAPE = 60
_ROWS_FOR_TEMPERATURE = 2000


def fit_interval(measured: np.ndarray, predicted: np.ndarray, groups: np.ndarray) -> Interval:
    """A conformal interval. Given enough rows, it widens and leans as the errors do.

    It must cover 90 % of the rows, and also 90 % of a typical group, so that one large and easy
    group cannot make it too narrow for a new one.
    """
    misses, at = measured - predicted, np.quantile(predicted, [0.02, 0.98])
    typical, shape = np.abs(misses).mean(), np.ones(2)
    is_plenty = len(misses) >= _ROWS_FOR_SHAPE
    if is_plenty and at[1] - at[0] > typical / 2 > 0:
        line = np.polynomial.Polynomial.fit(predicted.clip(*at), np.abs(misses) / typical, 1)
        shape = line(at).clip(0.5)
    ratios = misses / np.interp(predicted, at, shape)
    weights = 1 / np.bincount(groups)[groups]

    reaches = [np.repeat(_bound(np.abs(ratios), weights, COVERAGE), 2)]
    for low_tail in np.linspace(0.1, 0.9, 9) * (1 - COVERAGE) if is_plenty else ():
        below = _bound(-ratios, weights, 1 - low_tail)
        reaches.append(np.array([below, _bound(ratios, weights, COVERAGE + low_tail)]).clip(0))
    below, above = np.outer(min(reaches, key=sum), shape).tolist()
    return Interval(tuple(at.tolist()), tuple(below), tuple(above))


def _bound(values: np.ndarray, weights: np.ndarray, share: float) -> float:
    """What a new value stays under with this chance, whether rows count alike or by weight."""
    order = np.argsort(values)
    by_row = int(np.ceil(share * (len(values) + 1))) - 1
    by_weight = int(np.searchsorted(np.cumsum(weights[order]), share * weights.sum()))
    return values[order[min(max(by_row, by_weight), len(values) - 1)]]


def fit_sharpness(scores: np.ndarray, y: np.ndarray) -> float:
    """The factor s for which softmax(s·scores) has the lowest Brier score: temperature scaling.

    The targets stop short of certainty by Laplace's rule, or a fold without a mistake would ask for
    an infinite factor.
    """
    step = -(-len(y) // _ROWS_FOR_TEMPERATURE)
    scores, y = scores[::step], y[::step]
    doubt = 1 / (len(y) + 2)
    targets = np.eye(scores.shape[1])[y] * (1 - doubt) + doubt / scores.shape[1]
    leads = np.diff(np.sort(scores, axis=1)[:, -2:]).ravel()
    leads = leads[(leads > 0) & (leads < -ABSENT / 2)]
    best = 1 / np.median(leads) if leads.size else 1.0
    for factors in (np.geomspace(1 / 256, 64, 8), np.geomspace(1 / 3, 3, 9)):
        tried = softmax(best * factors[:, None, None] * scores, axis=2)
        best *= factors[np.square(tried - targets).sum(axis=(1, 2)).argmin()]
    return float(best)


def probabilities(scores: np.ndarray, sharpness: float) -> np.ndarray:
    return softmax(sharpness * scores, axis=1)
