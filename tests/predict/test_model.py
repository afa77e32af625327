import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from leafscan.errors import InputError, ModelError
from leafscan.predict.inputs import source_of
from leafscan.predict.model import Model, load_model
from leafscan.predict.model_file import Inputs, Source, decode_info
from leafscan_training.dataset_range import fit_training_range
from models_support import FIVE, GREEN, leaf_spectrum, model_bytes

MODEL = Model(model_bytes(), "mine")


def spectrum_row(grid, **shape):
    return {f"{nm:g}": r for nm, r in zip(grid, leaf_spectrum(grid, **shape).tolist(), strict=True)}


def test_a_prediction_has_its_interval_and_its_models_name():
    (found,) = MODEL.predict([GREEN])
    assert (found.value, found.low, found.high, found.flags) == (30, 25, 35, ())
    assert found.model.startswith("mine-")
    assert pickle.loads(pickle.dumps(MODEL)).predict([GREEN]) == [found]


def test_bands_are_matched_by_wavelength_row_by_row():
    older = {"r840" if name == "r842" else name: value for name, value in GREEN.items()}
    percent = {name: 100 * value for name, value in reversed(GREEN.items())}
    rows = [GREEN, older, percent, GREEN | {"r717": None}, spectrum_row(range(400, 1000, 3))]
    found = MODEL.predict(rows)
    assert [p.value for p in found[:4]] == [30, 30, 30, None]
    assert found[3].flags == ("missing_input",)
    assert found[4].value == pytest.approx(100 * leaf_spectrum(717), abs=0.3)


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ({"r475": 0.05, "r560": 0.1, "r668": 0.05, "r730": 0.3, "r842": 0.5}, "lacks r717"),
        (spectrum_row(range(500, 1000, 2)), "does not cover the band r475"),
        ({"red": 80.0}, "no reflectance"),
    ],
)
def test_input_that_cannot_serve_the_model_is_refused_by_name(row, words):
    assert not MODEL.accepts(row)
    with pytest.raises(InputError, match=words):
        MODEL.predict([row])


def test_flags_of_the_measurement_decide_whether_there_is_a_number():
    cells = ["saturated", "misaligned", "not_a_leaf;missing_input"]
    assert [p.value for p in MODEL.predict([GREEN | {"flags": c} for c in cells])] == [None, 30, 30]
    assert MODEL.predict([{"flags": "no_leaves"}])[0].value is None
    assert MODEL.predict([GREEN | {"scale": "canopy"}])[0].flags == ("leaf_model_on_canopy",)
    assert MODEL.predict([]) == []


def test_a_spectrum_on_another_grid_gives_the_same_answer_through_the_chain():
    source = source_of(range(450, 900, 2))
    inputs = Inputs(source, ("r700", "r720"), ({"step": "log"}, {"step": "derivative"}))
    model = Model(model_bytes((1000, 1000), inputs=inputs))
    grids = (range(450, 900, 2), range(350, 2500), np.arange(401.3, 1000, 3.1))
    own, *others = (p.value for p in model.predict([spectrum_row(grid) for grid in grids]))
    assert others == pytest.approx([own, own], rel=0.01)
    for row, words in ((spectrum_row(range(500, 900)), "450 to 496 nm"), (GREEN, "a spectrum")):
        with pytest.raises(InputError, match=words):
            model.predict([row])


def test_indices_are_computed_and_never_read_from_the_table():
    model = Model(model_bytes((100,), inputs=Inputs(FIVE, ("ndvi",))))
    assert model.predict([GREEN | {"ndvi": 0.1}])[0].value == pytest.approx(100 * 0.41 / 0.51)


def test_a_healthy_range_gives_low_fine_or_high():
    model = Model(model_bytes(healthy_range=(25, 30), target_range=(0, 60)))
    rows = [GREEN | {"r717": value} for value in (0.2, 0.3, 0.35)]
    assert [p.status for p in model.predict(rows)] == ["low", "fine", "high"]


def test_rows_unlike_the_training_rows_are_flagged_and_classes_become_unknown():
    rng = np.random.default_rng(0)
    x = np.array([*GREEN.values()]) + rng.normal(0, 0.005, (200, 5))
    fitted = fit_training_range(Inputs(FIVE), x, np.arange(200))
    rows = [GREEN, GREEN | {"r560": 0.25}, dict.fromkeys(GREEN, 0.18)]
    found = Model(model_bytes(training_range=fitted)).predict(rows)
    assert [p.flags for p in found] == [(), ("outside_training",), ("not_a_leaf",)]
    assert [p.value for p in found] == [30, 30, None]

    weights = [[0, 0]] * 3 + [[0, np.log(3) / 0.3], [0, 0]]
    found = Model(model_bytes(weights, classes=("ash", "oak"), training_range=fitted)).predict(rows)
    assert [(p.value, p.probability) for p in found] == [("oak", 0.75), *[("unknown", None)] * 2]


def test_a_red_leaf_is_out_of_range_even_for_a_model_that_does_not_read_red():
    x = np.array([*GREEN.values()]) + np.random.default_rng(0).normal(0, 0.005, (200, 5))
    inputs = Inputs(FIVE, ("edge_ratio",))
    fitted = fit_training_range(inputs, x, np.arange(200))
    model = Model(model_bytes((1,), inputs=inputs, training_range=fitted))
    assert [p.flags for p in model.predict([GREEN, GREEN | {"r668": 0.15}])] == [
        (),
        ("outside_training",),
    ]


def test_a_model_of_things_that_are_not_leaves_does_not_ask_for_leaves():
    x = np.random.default_rng(0).uniform(0.3, 0.32, (50, 5))
    model = Model(model_bytes(training_range=fit_training_range(Inputs(FIVE), x, np.arange(50))))
    assert model.predict([dict.fromkeys(GREEN, 0.31)])[0].value == 31


def test_a_photo_on_another_backdrop_is_flagged_but_one_from_nearer_is_not():
    names = (*(f"f{i}" for i in range(60)), "area_px", "backdrop_red", "backdrop_blue")
    inputs = Inputs(Source("features", names), ("f0",))
    x = np.random.default_rng(0).normal(100, 10, (150, len(names)))
    fitted = fit_training_range(inputs, x, np.arange(150))
    model = Model(model_bytes((1,), inputs=inputs, training_range=fitted))
    usual = dict.fromkeys(names, 100.0)
    changes = ({"area_px": 9e4}, {"backdrop_blue": 150}, {"backdrop_red": None}, {"f0": None})
    assert [(p.value, *p.flags) for p in model.predict([usual | c for c in changes])] == [
        (100,),
        (100, "outside_training"),
        (100, "outside_training"),
        (None, "missing_input"),
    ]


def test_a_shaded_spectrum_is_flagged_unless_the_model_cannot_see_shade():
    grid, rng = range(450, 900, 2), np.random.default_rng(0)
    source, usual = source_of(grid), leaf_spectrum(grid)
    x = usual * rng.normal(1, 0.03, (400, 1)) * rng.normal(1, 0.02, (400, len(grid)))
    rows = [dict(zip(source.names, usual * light, strict=True)) for light in (1, 0.97, 0.85)]
    for chain, flags in (((), ("outside_training",)), (({"step": "snv"},), ())):
        inputs = Inputs(source, ("r700",), chain)
        fitted = fit_training_range(inputs, x, np.arange(400))
        model = Model(model_bytes((1,), inputs=inputs, training_range=fitted))
        assert [p.flags for p in model.predict(rows)] == [(), (), flags]


def test_pixels_are_predicted_in_any_band_order():
    pixels = np.array([[0.05, 0.14, 0.05, 0.46, 0.3], [np.nan] * 5], np.float32)
    found = MODEL.predict_pixels([475, 560, 668, 840, 717], pixels)
    np.testing.assert_allclose(found, [30, np.nan], rtol=1e-6)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"not a model", "not a usable ONNX"),
        (model_bytes(text=""), "does not say what its inputs are"),
        (model_bytes(text='{"version": 2}'), "format 2"),
        (model_bytes(text='{"version": 1}'), "damaged"),
        (model_bytes((1, 2)), "does not fit its description"),
    ],
    ids=range(5),
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, content, words):
    (tmp_path / "bad.onnx").write_bytes(content)
    with pytest.raises(ModelError, match=words):
        load_model(tmp_path / "bad.onnx")


def test_a_file_past_the_limit_is_not_read(tmp_path):
    with (tmp_path / "huge.onnx").open("wb") as stream:
        stream.truncate(500_000_001)
    with pytest.raises(ModelError, match="larger than 500 MB"):
        load_model(tmp_path / "huge.onnx")


@given(st.text() | st.builds('{{"version": 1, "target": {}}}'.format, st.text()))
def test_any_description_is_read_or_refused(text):
    with pytest.raises(ModelError):
        decode_info(text, "any.onnx")
