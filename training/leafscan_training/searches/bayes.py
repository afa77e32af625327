"""Bayesian search by Optuna's tree-structured Parzen estimator, one trial a round."""

import numpy as np

from leafscan_training.searches.evaluator import Budget, Evaluator

PATIENCE = 30


def bayes(evaluate: Evaluator, budget: Budget, rng: np.random.Generator) -> None:
    import optuna

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=int(rng.integers(2**31))))
    for _ in range(budget.rounds):
        trial = study.ask()
        point = [trial.suggest_float(str(axis), 0, 1) for axis in range(evaluate.dimensions)]
        study.tell(trial, evaluate(np.array([point]))[0])
        if evaluate.stalled(PATIENCE):
            return
