"""Particle swarm optimisation, with inertia falling from 0.8 to 0.1."""

import numpy as np

from leafscan_training.searches.evaluator import Budget, Evaluator, spread_points

ATTRACTION = 1.5
TOP_SPEED = 0.25
PATIENCE = 6


def swarm(evaluate: Evaluator, budget: Budget, rng: np.random.Generator) -> None:
    position = spread_points(budget.population, evaluate.dimensions, rng)
    velocity = rng.uniform(-TOP_SPEED, TOP_SPEED, position.shape)
    own_best, own_error = position.copy(), np.full(len(position), np.inf)
    for inertia in np.linspace(0.8, 0.1, budget.rounds):
        errors = evaluate(position)
        if evaluate.stalled(PATIENCE):
            return
        better = errors < own_error
        own_best[better], own_error[better] = position[better], errors[better]
        to_own, to_all = ATTRACTION * rng.random((2, *position.shape))
        pull = to_own * (own_best - position) + to_all * (evaluate.best_point - position)
        velocity = np.clip(inertia * velocity + pull, -TOP_SPEED, TOP_SPEED)
        position = np.clip(position + velocity, 0, 1)
