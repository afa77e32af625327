"""A real-coded genetic algorithm: tournaments, blend crossover, and the best always survives."""

import numpy as np

from leafscan_training.searches.evaluator import Budget, Evaluator, spread_points

CROSSOVER = 0.4
PATIENCE = 10


def genetic(evaluate: Evaluator, budget: Budget, rng: np.random.Generator) -> None:
    size, dimensions = budget.population, evaluate.dimensions
    # About one gene in every second child. The customary 0.01 is meant for strings of bits: on
    # two real genes it leaves the population a set of clones after five generations.
    mutation = max(0.01, 0.5 / dimensions)
    population = spread_points(size, dimensions, rng)
    for _ in range(budget.rounds):
        errors = evaluate(population)
        if evaluate.stalled(PATIENCE):
            return
        first, second = rng.integers(size, size=(2, size))
        parents = population[np.where(errors[first] <= errors[second], first, second)]
        crossed = rng.random((size, 1)) < CROSSOVER
        blend = rng.uniform(-0.5, 1.5, (size, 1)) * crossed
        children = parents + blend * (rng.permutation(parents) - parents)
        mutated = rng.random(children.shape) < mutation
        population = np.clip(children + mutated * rng.normal(0, 0.12, children.shape), 0, 1)
        population[0] = evaluate.best_point
