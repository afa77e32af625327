import numpy as np
import onnx
import pytest

from leafscan.predict.model import Model, default_model
from leafscan.runtime import shipped_model
from leafscan_training.dataset_loading import load_dataset
from leafscan_training.recipe import load_recipe
from leafscan_training.train import train


@pytest.fixture(scope="module")
def angers(real_data):
    return load_dataset(real_data / "spectra/angers.csv", "spad", group="species", sensor="rededge")


def test_the_recipe_rebuilds_the_shipped_model_and_it_holds_on_new_species(angers):
    outcome, shipped = train(angers, load_recipe("spad")), default_model()
    rebuilt, held = Model(outcome.content), outcome.held_out
    assert rebuilt.run(angers.x) == pytest.approx(shipped.run(angers.x), abs=0.05)
    assert rebuilt.info.interval.above == pytest.approx(shipped.info.interval.above, abs=0.1)
    assert max(outcome.scores["rmse"], outcome.scores["rmse_tilted"]) <= 5.7
    assert 0.85 <= outcome.scores["coverage"] <= 0.95
    others = ~np.char.startswith(angers.groups[held.rows], "Acer pseudoplatanus L")
    assert ((held.low <= held.measured) & (held.measured <= held.high))[others].mean() >= 0.85


def test_tilt_and_gloss_do_not_move_it():
    leaf = np.array([[0.045, 0.11, 0.046, 0.29, 0.48]])
    values = default_model().run(np.vstack([leaf, leaf * 0.4, (leaf + 0.05) * 1.3]))
    assert 35 < values[0] < 48
    assert values == pytest.approx(values[0])


def test_it_rises_steadily_as_a_leaf_darkens():
    green, edge = np.linspace([0.42, 0.48], [0.055, 0.16], 50).T
    x = np.column_stack(np.broadcast_arrays(0.045, green, 0.046, edge, 0.48))
    assert (np.diff(default_model().run(x)) > 0).all()


def test_it_credits_its_source_and_holds_none_of_its_readings(angers):
    constants = onnx.load(shipped_model("spad.onnx")).graph.initializer
    numbers = np.concatenate([onnx.numpy_helper.to_array(c).ravel() for c in constants])
    assert "ANGERS" in default_model().info.credit
    assert not np.isin(angers.x, numbers).any()
