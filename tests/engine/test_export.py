from dataclasses import replace

import numpy as np
import pytest
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

from engine_support import features, leaves, noise_spectra, recipe_of
from leafscan.errors import ModelError
from leafscan.predict.model import Model
from leafscan.runtime import open_session
from leafscan_training import graph
from leafscan_training.blend import Blend, Member
from leafscan_training.selection import elimination
from leafscan_training.train import train

HEAD = '[split]\nmethod = "stratified"\ninner_folds = 2\n[shared]\nsearch = "none"\n'
SMALL = "search = {{ method = '{}', population = 4, rounds = 3 }}".format
FOREST = "model = 'forest'; params = { trees = 8 }"


@pytest.mark.parametrize(
    "candidate",
    [
        *(f"model = 'svr'; {SMALL(method)}" for method in ("grid", "ga", "pso", "bayes")),
        "model = 'svr'; params = { C = 1e5, gamma = 0.01 }",
        "model = 'lssvm'; params = { alpha = 1e-7, gamma = 1e-4 }; scale = 'whiten'; log = true",
        *(f"{FOREST}; scale = '{scale}'" for scale in ("standard", "unit", "centre", "whiten")),
        f"{FOREST}; log = true; inputs = ['bands', 'indices']",
        f"{FOREST}; select = 'rfe'; {SMALL('pso')}",
        "model = 'pls'; select = 'cars'",
        "model = 'linear'; select = 'pca'",
        "model = 'ridge'; select = 'entropy'; scale = 'symmetric'",
        "model = 'ridge'; select = { method = 'pearson', keep = 1 }",
        *(
            f"model = '{network}'; params = {{ start = '{start}' }}"
            for network in ("bp", "elman")
            for start in ("random", "ga", "pso")
        ),
    ],
)
def test_every_model_of_a_number_exports(candidate, monkeypatch):
    monkeypatch.setattr(elimination, "TREES", 8)
    outcome, new = train(leaves(), recipe_of(candidate, head=HEAD)), leaves(seed=1)
    assert outcome.candidates[0].weight == 1
    assert outcome.export_error < 1e-5
    assert np.std(Model(outcome.content).run(new.x) - new.y) < 0.5 * new.y.std()


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "candidate",
    [
        "model = 'svm'; params = { C = 1e5 }",
        f"model = 'svm'; select = 'cars'; {SMALL('bayes')}",
        "model = 'svm'; select = { method = 'lda', rest = 0.3 }",
        "model = 'lssvm'",
        "model = 'lda'",
        FOREST,
    ],
)
def test_every_model_of_classes_exports(candidate, classes):
    outcome = train(leaves(classes=classes), recipe_of(candidate, head=HEAD))
    new, model = leaves(seed=1, classes=classes), Model(outcome.content)
    chances = model.run(new.x)
    right = np.array(model.info.classes)[chances.argmax(axis=1)] == new.y
    assert outcome.export_error < 1e-4
    assert chances.sum(axis=1) == pytest.approx(1)
    assert right.mean() > 0.75
    assert chances.max(axis=1).mean() == pytest.approx(right.mean(), abs=0.15)


@pytest.mark.parametrize(("offset", "unit"), [(1e6, 1), (0, 1e-6)])
def test_the_size_of_the_target_does_not_matter(offset, unit):
    data, recipe = leaves(), recipe_of(FOREST, head=HEAD)
    moved = train(features(data.x, offset + unit * data.y), recipe)
    assert moved.export_error < 1e-5
    assert moved.scores["r2"] == pytest.approx(train(data, recipe).scores["r2"], abs=0.02)


def test_an_svr_without_support_vectors_exports():
    data = leaves()
    scaler = StandardScaler().fit(data.x)
    svr = SVR(epsilon=100, gamma=1.0).fit(data.x, data.y)
    blend = Blend([Member([scaler], svr, 0, 1)], np.zeros(()))
    session = open_session(graph.to_graph(blend, 5).SerializeToString(), "svr")
    assert not len(svr.support_)
    assert session.run(None, {"inputs": data.x})[0].ravel() == pytest.approx(svr.predict(data.x))


def test_members_with_different_transforms_are_averaged():
    data = noise_spectra(120)
    y = data.x[:, 10] + data.x[:, 290]
    ends = [(400, 430), (970, 1000)]
    crop = "name = '{0}'; model = 'ridge'; chain = [{{step = 'crop', low_nm = {0}, high_nm = {1}}}]"
    recipe = recipe_of(*(crop.format(*pair) for pair in ends), head="average = 2\n" + HEAD)
    outcome = train(replace(data, y=y), recipe)
    assert outcome.chosen == "400 + 970"
    assert np.corrcoef(Model(outcome.content).run(data.x), y)[0, 1] > 0.9


def test_a_graph_that_differs_from_the_fitted_model_is_refused(monkeypatch):
    monkeypatch.setattr(graph, "CONTEXT_GAIN", 0.4)
    with pytest.raises(ModelError, match="differs from the fitted one"):
        train(leaves(), recipe_of("model = 'elman'", head=HEAD))
