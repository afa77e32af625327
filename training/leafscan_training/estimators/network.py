"""BP and Elman networks with one tanh layer, whose weights a GA or a swarm can start."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from leafscan_training.searches import SEARCHES, Budget, Evaluator

CONTEXT_GAIN = 0.5
_ITERATIONS = 150
_START = Budget(population=20, rounds=30)


class Weights(NamedTuple):
    entry: np.ndarray  # (inputs, hidden)
    bias: np.ndarray
    context: np.ndarray  # (hidden, hidden); empty where nothing is fed back
    exit: np.ndarray
    offset: np.ndarray  # (1,)


class BPNetwork(RegressorMixin, BaseEstimator):
    """Back-propagation with L-BFGS steps, on squared error plus `decay` times squared weights."""

    passes = 1

    def __init__(
        self, hidden: int = 8, decay: float = 0.1, start: str = "random", random_state: int = 0
    ) -> None:
        self.hidden = hidden
        self.decay = decay
        self.start = start
        self.random_state = random_state

    def fit(self, X: np.ndarray, y: np.ndarray) -> "BPNetwork":
        X, y = validate_data(self, X, y, dtype=float, y_numeric=True)
        rng = np.random.default_rng(self.random_state)
        size = (X.shape[1] + 2 + self._context_units) * self.hidden + 1
        reach = np.full(size, 1 / np.sqrt(self.hidden))
        reach[: X.shape[1] * self.hidden] = np.sqrt(3 / X.shape[1])

        def error(point: np.ndarray) -> float:
            return np.sqrt(
                np.mean((self._output(self._unpack((2 * point - 1) * reach), X) - y) ** 2)
            )

        point = rng.random(size)
        if self.start != "random":
            evaluate = Evaluator(error, size)
            SEARCHES[self.start](evaluate, _START, rng)
            point = evaluate.best_point
            self.start_curve_ = np.array([evaluate.best_by_round, evaluate.mean_by_round])
        fitted = minimize(
            self._loss,
            (2 * point - 1) * reach,
            args=(X, y),
            jac=True,
            method="L-BFGS-B",
            options={"maxiter": _ITERATIONS, "ftol": 1e-6, "maxcor": 5},
        )
        self.weights_ = self._unpack(fitted.x)
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        check_is_fitted(self)
        return self._output(self.weights_, validate_data(self, X, reset=False, dtype=float))

    @property
    def _context_units(self) -> int:
        return self.hidden if self.passes > 1 else 0

    def _unpack(self, flat: np.ndarray) -> Weights:
        rows, inputs = flat[:-1].reshape(-1, self.hidden), self.n_features_in_
        return Weights(rows[:inputs], rows[inputs], rows[inputs + 1 : -1], rows[-1], flat[-1:])

    def _states(self, weights: Weights, X: np.ndarray) -> list[np.ndarray]:
        drive = X @ weights.entry + weights.bias
        states = [np.tanh(drive)]
        for _ in range(self.passes - 1):
            states.append(np.tanh(drive + CONTEXT_GAIN * states[-1] @ weights.context))
        return states

    def _output(self, weights: Weights, X: np.ndarray) -> np.ndarray:
        return self._states(weights, X)[-1] @ weights.exit + weights.offset

    def _loss(self, flat: np.ndarray, X: np.ndarray, y: np.ndarray) -> tuple[float, np.ndarray]:
        weights = self._unpack(flat)
        states = self._states(weights, X)
        miss = states[-1] @ weights.exit + weights.offset - y
        delta = np.outer(miss, weights.exit) * (1 - states[-1] ** 2)
        at_drive, at_context = delta, np.zeros_like(weights.context)
        for state in states[-2::-1]:
            at_context += CONTEXT_GAIN * state.T @ delta
            delta = CONTEXT_GAIN * delta @ weights.context.T * (1 - state**2)
            at_drive = at_drive + delta
        layers = np.vstack([X.T @ at_drive, at_drive.sum(axis=0), at_context, miss @ states[-1]])
        gradient = np.append(layers.ravel() + self.decay * flat[:-1], miss.sum())
        return (miss @ miss + self.decay * flat[:-1] @ flat[:-1]) / 2, gradient


class ElmanNetwork(BPNetwork):
    """The context starts empty for each row and settles within it, so row order cannot matter."""

    passes = 3
