"""Three checks of the shipped recipes on the public leaf spectra.

python benchmarks/training_recipes.py ../shared/data holly|spad|shuffled [RECIPE...]
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

from leafscan.predict.model import default_model
from leafscan.predict.model_file import Source
from leafscan_training.dataset_loading import load_dataset
from leafscan_training.recipe import load_recipe, recipe_names
from leafscan_training.train import train

SEEDS = range(5)


def angers(folder, group="sample_id", sensor="rededge"):
    return load_dataset(folder / "angers.csv", "spad", group=group, sensor=sensor)


def holly(folder, _):
    """The paper's comparison, as the mean of five 70/30 splits."""
    runs = [train(angers(folder), load_recipe("holly"), seed=seed).candidates for seed in SEEDS]
    for results in zip(*runs, strict=True):
        r2, rmse = ([result.scores[name] for result in results] for name in ("r2", "rmse"))
        print(
            f"{results[0].name:14} R² {np.mean(r2):.3f} ({min(r2):.3f} to {max(r2):.3f}), "
            f"RMSE {np.mean(rmse):.2f}"
        )


def spad(folder, _):
    """The default model's recipe with species held out, and the shipped file on other tables."""
    dataset = angers(folder, group="species")
    names, counts = np.unique(dataset.groups, return_counts=True)
    print("seed  RMSE  tilted  coverage  |  without sycamore: RMSE  coverage")
    for seed in SEEDS:
        outcome = train(dataset, load_recipe("spad"), seed=seed)
        held, scores = outcome.held_out, outcome.scores
        others = dataset.groups[held.rows] != names[counts.argmax()]
        rmse = np.sqrt(np.square(held.predicted - held.measured)[others].mean())
        covered = ((held.low <= held.measured) & (held.measured <= held.high))[others].mean()
        print(
            f"{seed:4} {scores['rmse']:5.2f} {scores['rmse_tilted']:7.2f} "
            f"{scores['coverage']:9.3f} {rmse:26.2f} {covered:9.3f}"
        )
    forest = load_dataset(folder / "forest.csv", "species", sensor="rededge", min_class_rows=1)
    rows = [dict(zip(forest.source.names, row, strict=True)) for row in forest.x.tolist()]
    outside = np.mean(["outside_training" in p.flags for p in default_model().predict(rows)])
    print(f"forest.csv: {outside:.1%} of {len(rows)} leaves are outside the training range")


def shuffled(folder, names):
    """Each recipe on 120 leaves with the readings shuffled. Photo recipes get bands as features."""
    from leafscan.measure.photo_features import NAMES

    for name in names or recipe_names():
        recipe = load_recipe(name)
        is_photo = name in ("wheat", "agarwood") or "features" in name
        sensor = "rededge" if "bands" in name else recipe.sensor
        dataset = angers(folder, sensor=None if is_photo else sensor)
        rng = np.random.default_rng(0)
        dataset = dataset.take(rng.permutation(len(dataset))[:120])
        if is_photo:
            columns = np.linspace(0, dataset.x.shape[1] - 1, len(NAMES)).astype(int)
            dataset = replace(
                dataset, source=Source("features", tuple(NAMES)), x=dataset.x[:, columns]
            )
        y = rng.permutation(dataset.y)
        if name == "wetland" or name.endswith("classes"):
            y = np.array(["a", "b", "c"])[y.argsort() % 3]
        outcome = train(replace(dataset, y=y), recipe)
        score = "auc" if outcome.classes else "r2"
        highest = max(candidate.scores[score] for candidate in outcome.candidates)
        print(
            f"{name:26} {score} {outcome.scores[score]:6.2f}, best candidate {highest:6.2f}, "
            f"beats the baseline: {outcome.beats_baseline}",
            flush=True,
        )


if __name__ == "__main__":
    checks = {check.__name__: check for check in (holly, spad, shuffled)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("check", choices=checks)
    parser.add_argument("recipes", nargs="*")
    args = parser.parse_args()
    checks[args.check](args.data / "spectra", args.recipes)
