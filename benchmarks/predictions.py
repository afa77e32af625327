"""How often the range check speaks up, on rows of its own kind and of another.

Usage: python benchmarks/predictions.py
"""

from pathlib import Path

import numpy as np

from leafscan.cli._folder_table import scan_folder
from leafscan.predict.model_file import Inputs
from leafscan.predict.training_range import is_outside
from leafscan_training.dataset_loading import load_dataset
from leafscan_training.dataset_range import fit_training_range

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


def flagged(fitted_on, others):
    inputs, classes = Inputs(fitted_on.source), fitted_on.y if fitted_on.is_class else None
    fitted = fit_training_range(inputs, fitted_on.x, fitted_on.groups, classes)
    return is_outside(fitted, inputs, others.x)


def false_alarms(dataset):
    folds = np.random.default_rng(0).permutation(len(set(dataset.groups))) % 5
    folds = folds[np.unique(dataset.groups, return_inverse=True)[1]]
    parts = [flagged(dataset.take(folds != f), dataset.take(folds == f)) for f in range(5)]
    return np.concatenate(parts).mean()


def range_checks():
    forest = load_dataset(DATA / "spectra/forest.csv", "species").within(500, 1000)
    crops = load_dataset(DATA / "spectra/crops.csv", "species")
    photos, _ = scan_folder(DATA / "photos/papaya", {}, 1)
    white, natural = (
        load_dataset(
            photos, "spad", DATA / "photos/papaya/labels.csv", where=[("background", name)]
        )
        for name in ("white_bg", "natural_bg")
    )
    for name, own, other in (
        ("forest, given crops", forest, crops),
        ("crops, given forest", crops, forest),
        ("white backdrop, given natural", white, natural),
        ("natural backdrop, given white", natural, white),
    ):
        line = f"{name}: {flagged(own, other).mean():.0%}; own kind {false_alarms(own):.1%}"
        if own.is_class:
            each = [flagged(own.take(own.y != c), own.take(own.y == c)).mean() for c in set(own.y)]
            line += f"; a species of its own table, left out {np.mean(each):.0%}"
        print(line)


if __name__ == "__main__":
    range_checks()
