"""The fitted model: the mean of one or more candidates, each with its own preparation."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.base import BaseEstimator

from leafscan_training.calibration import ABSENT, probabilities
from leafscan_training.kinds import outputs


def transformed(steps: Sequence[BaseEstimator], x: np.ndarray) -> np.ndarray:
    for step in steps:
        x = step.transform(x)
    return x


def with_all_classes(scores: np.ndarray, seen: np.ndarray, classes: int) -> np.ndarray:
    full = np.full((len(scores), classes), ABSENT)
    full[:, seen] = scores
    return full


@dataclass(frozen=True)
class Member:
    """Gives offset + factor·output for a number, and softmax(factor·scores) for classes."""

    steps: list[BaseEstimator]
    estimator: BaseEstimator
    offset: float
    factor: float
    classes: int = 0

    def predict(self, x: np.ndarray) -> np.ndarray:
        output = outputs(self.estimator, transformed(self.steps, x))
        if not self.classes:
            return self.offset + self.factor * output
        scores = with_all_classes(output, self.estimator.classes_, self.classes)
        return probabilities(scores, self.factor)


class Blend(BaseEstimator):
    """Its input is each member's, side by side. With no members it answers `baseline`."""

    def __init__(self, members: list[Member], baseline: np.ndarray) -> None:
        self.members = members
        self.baseline = baseline

    def columns(self) -> list[np.ndarray]:
        widths = [member.steps[0].n_features_in_ for member in self.members]
        return np.split(np.arange(sum(widths)), np.cumsum(widths))[:-1]

    def predict(self, x: np.ndarray) -> np.ndarray:
        if not self.members:
            return np.repeat(self.baseline[None], len(x), axis=0)
        parts = zip(self.members, self.columns(), strict=True)
        return np.mean([member.predict(x[:, columns]) for member, columns in parts], axis=0)
