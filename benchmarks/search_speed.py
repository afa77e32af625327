"""The four searches beside Optuna and scikit-opt, tuning an RBF SVR on angers.csv as five bands.

All get the same five folds, ranges and scaling, on one core. The settings that each one finds are
scored again by plain scikit-learn, so no shortcut of ours can flatter the error.

    python benchmarks/search_speed.py ../shared/data [--seeds 3] [--no-swarm-peer]
"""

import argparse
import multiprocessing
import time
from pathlib import Path

import numpy as np
import optuna
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale
from sklearn.svm import SVR
from threadpoolctl import threadpool_limits

from leafscan_training.dataset_loading import load_dataset
from leafscan_training.fitting import fit_candidates, make_task
from leafscan_training.recipe import parse_recipe
from leafscan_training.views import view_of

RANGES = {"C": [0.1, 1000], "gamma": [0.001, 10]}


def by_optuna(error, seed):
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))
    study.optimize(
        lambda t: error(**{k: t.suggest_float(k, *ends, log=True) for k, ends in RANGES.items()}),
        n_trials=100,
    )
    return study.best_params


def by_scikit_opt(error, seed):
    multiprocessing.set_start_method(None, force=True)  # importing scikit-opt sets it again
    from sko.PSO import PSO

    np.random.seed(seed)
    low, high = np.log(list(RANGES.values())).T
    swarm = PSO(lambda p: error(*np.exp(p)), n_dim=2, pop=20, max_iter=100, lb=low, ub=high)
    swarm.run()
    return dict(zip(RANGES, np.exp(swarm.gbest_x).ravel(), strict=True))


def compare(dataset, seed, with_swarm_peer):
    ranges = ", ".join(f"{name} = {ends}" for name, ends in RANGES.items())
    recipe = parse_recipe(
        f'[shared]\nmodel = "svr"\nparams = {{ {ranges} }}\n'
        + "".join(f'[[candidate]]\nsearch = "{s}"\n' for s in ("grid", "ga", "pso", "bayes")),
        "searches",
    )
    rows, y = np.arange(len(dataset)), scale(dataset.y)
    task = make_task((rows, rows[:0]), dataset.y, rows, rows, recipe, seed)

    def error(C, gamma, epsilon=0.1):
        model = make_pipeline(StandardScaler(), SVR(C=C, gamma=gamma, epsilon=epsilon))
        predicted = cross_val_predict(model, dataset.x, y, cv=task.inner)
        return np.sqrt(np.mean((predicted - y) ** 2)) * dataset.y.std()

    def ours(candidate):
        view = view_of(dataset, candidate, seed, tilts=0)
        return lambda error, seed: fit_candidates(task, view, [candidate])[0].settings

    searches = {"Optuna TPE, 100 trials": by_optuna}
    if with_swarm_peer:
        searches["scikit-opt PSO, 20 x 100"] = by_scikit_opt
    searches |= {f"leafscan {c.search.method}": ours(c) for c in recipe.candidates}
    reference = None
    for name, search in searches.items():
        started = time.process_time()
        settings = search(error, seed)
        seconds, rmse = time.process_time() - started, error(**settings)
        reference = reference or rmse
        print(f"{seed:4} {name:26} {seconds:7.2f} {rmse:6.3f} {rmse / reference - 1:+8.1%}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--no-swarm-peer", action="store_true", help="it takes minutes")
    args = parser.parse_args()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    angers = load_dataset(args.data / "spectra/angers.csv", "spad", sensor="rededge")
    print(f"seed {'search':26} {'CPU s':>7} {'RMSE':>6} {'over TPE':>8}")
    with threadpool_limits(1):
        for number in range(args.seeds):
            compare(angers, number, with_swarm_peer=not number and not args.no_swarm_peer)
