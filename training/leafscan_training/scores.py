"""The figures that a model is judged by."""

import numpy as np
from sklearn.metrics import precision_recall_fscore_support, roc_auc_score

from leafscan_training.outcome import Scores


def squared_errors(y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """Of each row. For class codes and (rows, classes) probabilities, this is the Brier score."""
    if predicted.ndim == 1:
        return np.square(predicted - y)
    return np.square(predicted - np.eye(predicted.shape[1])[y]).sum(axis=1)


def regression_scores(measured: np.ndarray, predicted: np.ndarray, inputs: int = 0) -> Scores:
    miss, rows = predicted - measured, len(measured)
    unexplained = np.mean(miss**2) / measured.var() if measured.var() else 1.0
    scores = {"rmse": np.sqrt(np.mean(miss**2)), "mae": np.abs(miss).mean(), "r2": 1 - unexplained}
    if 0 < inputs < rows - 1:
        scores["adjusted_r2"] = 1 - unexplained * (rows - 1) / (rows - inputs - 1)
    return {name: float(value) for name, value in (scores | {"bias": miss.mean()}).items()}


def class_scores(measured: np.ndarray, probabilities: np.ndarray) -> Scores:
    """`measured` holds column numbers of `probabilities`. Means are over the classes present."""
    predicted, present = probabilities.argmax(axis=1), np.unique(measured)
    precision, recall, f1, _ = precision_recall_fscore_support(
        measured, predicted, labels=present, average="macro", zero_division=0
    )
    scores = {"f1": f1, "precision": precision, "recall": recall}
    if len(present) > 1:
        scores["auc"] = np.mean(
            [roc_auc_score(measured == c, probabilities[:, c]) for c in present]
        )
    scores["accuracy"] = np.mean(predicted == measured)
    scores["brier"] = squared_errors(measured, probabilities).mean()
    return {name: float(value) for name, value in scores.items()}


def range_scores(
    measured: np.ndarray, predicted: np.ndarray, healthy: tuple[float, float]
) -> Scores:
    """Being outside the healthy range is the positive case. A share of nothing is left out."""
    ill, called = ((v < healthy[0]) | (v > healthy[1]) for v in (measured, predicted))
    cases = {
        "sensitivity": called[ill],
        "specificity": ~called[~ill],
        "false_positive_rate": called[~ill],
        "precision": ill[called],
    }
    return {name: float(hits.mean()) for name, hits in cases.items() if hits.size}
