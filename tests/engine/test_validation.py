import re
from dataclasses import replace

import numpy as np
import pytest

from engine_support import QUICK, features, leaves, noise_spectra, recipe_of
from leafscan.errors import InputError
from leafscan.predict.model import Model
from leafscan_training import fitting, validation
from leafscan_training import train as training
from leafscan_training.disturb import disturbed
from leafscan_training.recipe import load_recipe, parse_recipe
from leafscan_training.selection import elimination
from leafscan_training.train import train

RIDGE = "model = 'ridge'; search = 'none'"


@pytest.mark.parametrize("method", ["pearson", "entropy", "pca", "cars", "rfe"])
def test_selection_among_300_bands_finds_nothing_in_noise(method, monkeypatch):
    monkeypatch.setattr(elimination, "TREES", 6)
    outcome = train(noise_spectra(), recipe_of(f"{RIDGE}; select = '{method}'"))
    assert outcome.scores["r2"] == pytest.approx(0, abs=0.2)
    assert outcome.candidates[0].scores["r2"] < 0.1
    assert not outcome.beats_baseline
    assert "the mean" in outcome.notes[0]


def test_shuffled_classes_do_not_beat_the_commonest():
    data = replace(noise_spectra(), y=np.array(["a", "b", "c"] * 20))
    outcome = train(data, recipe_of("model = 'svm'; select = 'lda'; search = 'none'"))
    assert outcome.scores["f1"] < 0.5
    assert not outcome.beats_baseline


@pytest.mark.parametrize("method", ["kfold", "stratified", "kennard-stone"])
def test_held_out_readings_cannot_reach_their_own_predictions(method):
    data = leaves(groups=np.arange(60) // 3)
    recipe = recipe_of(
        "model = 'lssvm'; select = 'pearson'; copies = 2",
        "model = 'pls'",
        head=f"average = 2\n{QUICK}method = '{method}'\nby = 'plot'\n",
    )
    data.columns["plot"] = data.groups
    first = train(data, recipe).held_out
    spoilt = data.y.copy()
    spoilt[first.rows[first.folds == 0]] *= -3
    second = train(replace(data, y=spoilt), recipe).held_out
    assert (first.predicted == second.predicted)[first.folds == 0].all()


def test_a_kennard_stone_split_is_blind_to_the_classes():
    data = leaves(classes=3)
    recipe = recipe_of("model = 'lda'", head=QUICK + "method = 'kennard-stone'\n")
    tested = [train(replace(data, y=y), recipe).held_out.rows for y in (data.y, data.y[::-1])]
    assert tested[0].tolist() == tested[1].tolist()


@pytest.mark.parametrize("by_group", [True, False])
def test_two_rows_of_one_leaf_stay_on_one_side(by_group):
    rng, leaf = np.random.default_rng(0), np.arange(80) // 2
    x = rng.random((40, 3))[leaf] + by_group * rng.normal(0, 1e-4, (80, 3))
    data = features(x, rng.random(40)[leaf], leaf if by_group else None)
    recipe = recipe_of("model = 'lssvm'; params = { alpha = 1e-3, gamma = 30 }; search = 'none'")
    outcome = train(data, recipe)
    folds = outcome.held_out.folds[np.argsort(outcome.held_out.rows)]
    assert (folds[::2] == folds[1::2]).all()
    assert outcome.candidates[0].scores["r2"] < 0.1


def test_the_seed_decides_the_file_and_the_number_of_jobs_does_not(monkeypatch):
    recipe = recipe_of("model = 'lssvm'; search = 'pso'; copies = 1")
    first = train(leaves(), recipe, seed=3).content
    assert train(leaves(), recipe, seed=4).content != first
    monkeypatch.setattr(training, "_worth_workers", lambda *_: True)
    assert train(leaves(), recipe, seed=3, jobs=2).content == first


def test_scores_and_interval_hold_on_new_leaves():
    outcome, new = (
        train(leaves(200, noise=3), recipe_of("model = 'lssvm'")),
        leaves(2000, 1, noise=3),
    )
    model = Model(outcome.content)
    predicted = model.run(new.x)
    low, high = model.info.interval.around(predicted)
    assert outcome.scores["rmse"] == pytest.approx(np.std(predicted - new.y), rel=0.15)
    assert 0.85 < outcome.scores["coverage"] < 0.96
    assert 0.85 < np.mean((low < new.y) & (new.y < high)) < 0.96


def test_of_two_equal_models_the_one_that_survives_tilt_is_kept():
    data = leaves(120, noise=3)
    plain = "name = 'plain'; model = 'lssvm'"
    steady = "name = 'steady'; model = 'lssvm'; inputs = ['g*_ratio', 'edge_ratio']; copies = 1"
    assert "--recipe tilted" in train(data, recipe_of(plain)).notes[0]
    outcome = train(data, recipe_of(plain, steady))
    tilted = Model(outcome.content).run(disturbed(data.x, np.random.default_rng(5)))
    assert outcome.chosen == "steady"
    assert np.std(tilted - data.y) < 4.5


def test_the_tilted_score_is_that_of_the_exported_candidates(monkeypatch):
    def choose(task, *_):
        return [0 if len(task.test) else 1]

    monkeypatch.setattr(validation, "choose", choose)
    outcome = train(leaves(), recipe_of(RIDGE, f"{RIDGE}; name = 'steady'; inputs = ['g*_ratio']"))
    folds_chose, exported = (candidate.scores for candidate in outcome.candidates)
    assert outcome.scores["rmse"] == folds_chose["rmse"]
    assert outcome.scores["rmse_tilted"] == exported["rmse_tilted"] != folds_chose["rmse_tilted"]


def test_readings_of_two_leaves_that_were_swapped_are_named():
    data = leaves()
    assert "slip" not in " ".join(train(data, recipe_of(RIDGE)).notes)
    pair = [data.y.argmin(), data.y.argmax()]
    data.y[pair] = data.y[pair[::-1]]
    note = train(data, recipe_of(RIDGE)).notes[-1]
    assert set(re.findall(r"leaf\d+", note)[:2]) == set(data.ids[pair])


def test_repeated_folds_and_a_healthy_range():
    outcome = train(
        leaves(), recipe_of(RIDGE, head=QUICK + "repeats = 3\n"), healthy_range=(30, 50)
    )
    assert outcome.validation == "2 folds, 3 times"
    assert np.bincount(outcome.held_out.rows).tolist() == [3] * 60
    assert min(outcome.scores["sensitivity"], outcome.scores["specificity"]) > 0.8
    assert Model(outcome.content).info.healthy_range == (30, 50)


def test_a_large_table_is_tuned_on_a_sample(monkeypatch):
    monkeypatch.setattr(fitting, "SEARCH_ROWS", 40)
    monkeypatch.setattr(fitting, "TRIAL_ROWS", 15)
    outcome = train(leaves(200), recipe_of("model = 'lssvm'"))
    assert len(outcome.held_out.rows) == 200
    assert outcome.scores["r2"] > 0.97


@pytest.mark.parametrize("model", ["svm", "lssvm", "lda", "forest"])
def test_a_class_that_lies_in_one_group_is_scored_as_missed(model):
    data = leaves(classes=3)
    data = replace(data, groups=np.where(data.y == "dark", "one", data.ids), group_by="plot")
    few = "; params = { trees = 8 }" * (model == "forest")
    held = train(data, recipe_of(f"model = '{model}'; search = 'none'{few}")).held_out
    assert "dark" not in held.predicted[held.measured == "dark"]
    assert held.probabilities.sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize("data", [leaves(10), leaves(12, groups=np.arange(12) % 2)])
def test_the_smallest_tables_train_by_default(data):
    recipe = parse_recipe(load_recipe("default-bands").text + QUICK, "quick")
    assert train(data, recipe).scores["r2"] > 0.5


def test_what_a_table_cannot_serve_is_skipped_with_the_reason():
    outcome = train(leaves(), recipe_of(RIDGE, "model = 'lda'", "model = 'pls'; inputs = ['hue']"))
    assert [candidate.name for candidate in outcome.candidates] == ["ridge none"]
    assert "spad holds numbers" in outcome.notes[0]
    assert "no input named hue" in outcome.notes[1]


@pytest.mark.parametrize(
    ("data", "recipe", "words"),
    [
        (leaves(groups=[1] * 60), recipe_of(RIDGE), "same plot"),
        (leaves(groups=[1] * 59 + [2]), recipe_of(RIDGE), "plot 1 held out"),
        (leaves(), recipe_of(RIDGE, head="[split]\nby = 'site'\n"), "stratifies by site"),
        (leaves(), recipe_of(RIDGE + "; inputs = ['r900']"), "no input named r900"),
        (leaves(classes=2), recipe_of(RIDGE), "holds classes"),
        (features(np.ones((20, 2)), np.arange(20.0)), recipe_of(RIDGE), "same in every row"),
    ],
)
def test_what_cannot_be_validated_is_refused_by_name(data, recipe, words):
    with pytest.raises(InputError, match=words):
        train(data, recipe)
