"""The default recipes beside plain scikit-learn baselines, on the same outer folds.

Errors are RMSE, or 1 − macro F1. Fold noise is the standard error of the best baseline's error
over the five folds. The best baseline is picked in hindsight, and ours is not.

    python benchmarks/training_accuracy.py ../shared/data [angers forest crops]
"""

import argparse
import time
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.cross_decomposition import PLSRegression
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.metrics import f1_score, root_mean_squared_error
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR
from threadpoolctl import threadpool_limits

from leafscan.measure.bands import REDEDGE, response_matrix
from leafscan.predict.inputs import band_source
from leafscan_training.dataset_loading import load_dataset
from leafscan_training.splits import grouped_folds
from leafscan_training.train import train

CASES = [  # table, target, the column to hold out
    ("angers", "spad", "species"),
    ("angers", "chl_ug_cm2", "species"),
    ("angers", "ewt_g_cm2", "species"),
    ("crops", "ewt_g_cm2", "species"),
    ("crops", "species", None),
    ("forest", "ewt_g_cm2", "plot"),
    ("forest", "species", "plot"),
]


def as_bands(dataset):
    """crops.csv starts at 500 nm, and so has no blue band."""
    grid = dataset.source.wavelengths
    bands = [band for band in REDEDGE if band.centre_nm > grid[0]]
    return replace(dataset, source=band_source(bands), x=dataset.x @ response_matrix(grid, bands))


def baselines(dataset, inner):
    width, is_class = dataset.x.shape[1], dataset.is_class
    machine = SVC if is_class else SVR
    scoring = "f1_macro" if is_class else "neg_mean_squared_error"

    def tuned(model, grid):
        search = GridSearchCV(model, grid, cv=inner, scoring=scoring)
        model = make_pipeline(StandardScaler(), search)
        return (
            model if is_class else TransformedTargetRegressor(model, transformer=StandardScaler())
        )

    gammas = [0.01, 0.1, 1] if dataset.source.kind == "bands" else [0.003, 0.03, 0.3]
    grid = {"C": [1, 10, 100, 1000], "gamma": np.array(gammas) / width}
    models = {"default SVM": machine(), "grid SVM": tuned(machine(), grid)}
    if dataset.source.kind == "bands":
        return models
    if is_class:
        return models | {
            "forest": RandomForestClassifier(random_state=0),
            "LDA": LinearDiscriminantAnalysis(),
            "shrinkage LDA": LinearDiscriminantAnalysis(solver="lsqr", shrinkage=1e-4),
        }
    return models | {
        "forest": RandomForestRegressor(max_features="sqrt", random_state=0),
        "PLS": tuned(PLSRegression(), {"n_components": [5, 10, 15, 20, 30]}),
    }


def compare(label, dataset):
    started = time.process_time()
    outcome = train(dataset)
    seconds, held = time.process_time() - started, outcome.held_out
    predictions = {}
    for fold in np.unique(held.folds):
        test = held.rows[held.folds == fold]
        rest = dataset.take(np.setdiff1d(held.rows, test))
        inner = grouped_folds(rest.groups, 3, 0, rest.y if rest.is_class else None)
        for name, model in baselines(dataset, inner).items():
            predicted = model.fit(rest.x, rest.y).predict(dataset.x[test])
            predictions.setdefault(name, []).extend(np.ravel(predicted))

    def error(predicted, rows=slice(None)):
        pair = held.measured[rows], np.array(predicted)[rows]
        if dataset.is_class:
            return 1 - f1_score(*pair, average="macro")
        return root_mean_squared_error(*pair)

    best = min(predictions, key=lambda name: error(predictions[name]))
    ours, theirs = error(held.predicted), error(predictions[best])
    by_fold = [error(predictions[best], held.folds == fold) for fold in np.unique(held.folds)]
    noise = np.std(by_fold, ddof=1) / np.sqrt(len(by_fold))
    headline = outcome.scores["f1" if dataset.is_class else "r2"]
    print(
        f"{label:42} {ours:9.3g} {theirs:9.3g} {noise:9.2g} {ours / theirs:6.2f} {headline:6.2f} "
        f"{seconds:6.0f}  {best}{'  WORSE' if ours > theirs + noise else ''}",
        flush=True,
    )
    return ours / theirs


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("tables", nargs="*", default=["angers", "crops", "forest"])
    args = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    print(f"{'':42}      ours  baseline     noise  ratio  R²|F1  CPU s  best baseline")
    ratios = []
    for table, target, column in (case for case in CASES if case[0] in args.tables):
        forms = {"bands": "sample_id", "spectrum": "sample_id"}
        if column:
            forms[f"bands, by {column}"] = column
        for form, group in forms.items():
            path = args.data / "spectra" / f"{table}.csv"
            rows = load_dataset(path, target, group=group, keep_doubtful=True)
            rows = rows if form == "spectrum" else as_bands(rows)
            with threadpool_limits(1):
                ratios.append(compare(f"{table} {target}, {form}", rows))
    print(f"Mean ratio of our error to the best baseline's: {np.mean(ratios):.2f}")
