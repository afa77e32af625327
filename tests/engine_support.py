"""Small made-up tables for the tests of the training engine."""

import numpy as np

from leafscan.measure.bands import REDEDGE
from leafscan.predict.inputs import band_source, source_of
from leafscan.predict.model_file import Source
from leafscan_training.dataset import Dataset
from leafscan_training.recipe import parse_recipe

QUICK = "[split]\nfolds = 2\ninner_folds = 2\n"


def recipe_of(*candidates, head=QUICK):
    """Each candidate is its lines of TOML, joined by semicolons."""
    tables = "".join(f"[[candidate]]\n{lines.replace('; ', chr(10))}\n" for lines in candidates)
    return parse_recipe(head + tables, "test")


def table(source, x, y, groups=None):
    ids = np.array([f"leaf{row}" for row in range(len(y))])
    if groups is None:
        return Dataset(source, x, y, "spad", ids, ids)
    return Dataset(source, x, y, "spad", ids, np.asarray(groups).astype(str), "plot")


def features(x, y, groups=None):
    return table(Source("features", tuple(f"f{i}" for i in range(x.shape[1]))), x, y, groups)


def leaves(rows=60, seed=0, classes=0, groups=None, noise=1.0):
    """Five bands that darken with SPAD, rounded as a table would hold them."""
    rng = np.random.default_rng(seed)
    spad = rng.uniform(10, 60, rows)
    x = 0.04 + 0.44 * np.exp(-np.outer(spad, [0.25, 0.04, 0.2, 0.012, 0]))
    x = (x * rng.normal(1, 0.01, x.shape)).round(3)
    y = spad + rng.normal(0, noise, rows)
    if classes:
        y = np.array(["pale", "mid", "dark"])[((spad - 10) / 50 * classes).astype(int)]
    return table(band_source(REDEDGE), x, y, groups)


def noise_spectra(rows=60, seed=0):
    """300 bands that say nothing about the target: plenty for a selection to overfit."""
    rng = np.random.default_rng(seed)
    x = rng.normal(0.3, 0.02, (rows, 300))
    return table(source_of(np.arange(400, 1000, 2.0).tolist()), x, rng.normal(40, 8, rows))
