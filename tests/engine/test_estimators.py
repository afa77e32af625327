import numpy as np
import pytest
from scipy.optimize import check_grad
from sklearn.cross_decomposition import PLSRegression
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import Ridge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import cross_val_predict
from sklearn.preprocessing import KernelCenterer, scale
from sklearn.utils.estimator_checks import check_estimator

from leafscan_training import kinds
from leafscan_training.estimators import lssvm
from leafscan_training.estimators.lda import ShrinkageLDA
from leafscan_training.estimators.lssvm import LSSVMClassifier, LSSVMRegressor
from leafscan_training.estimators.network import BPNetwork, ElmanNetwork
from leafscan_training.estimators.pls import PLS
from leafscan_training.estimators.scaling import Whitener
from leafscan_training.estimators.svm import PairwiseSVM
from leafscan_training.selection import cars, elimination
from leafscan_training.selection.cars import CARS
from leafscan_training.selection.elimination import ForestElimination
from leafscan_training.selection.ranked import EntropyWeights, Pearson
from leafscan_training.splits import grouped_folds

rng = np.random.default_rng(0)
X = rng.normal(size=(90, 12))
Y = 3 * X[:, 2] - 2 * X[:, 7] + rng.normal(0, 0.3, 90)
CLASSES = np.digitize(Y, [-2, 0, 2])


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize(
    "estimator",
    [
        *(LSSVMRegressor(), LSSVMClassifier(), PairwiseSVM(), ShrinkageLDA(), PLS(), Whitener()),
        *(BPNetwork(), ElmanNetwork(), CARS(), EntropyWeights(), Pearson(), ForestElimination()),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_each_is_a_standard_estimator(estimator, monkeypatch):
    monkeypatch.setattr(elimination, "TREES", 5)
    monkeypatch.setattr(cars, "RUNS", 3)
    monkeypatch.setattr(cars, "FOLDS", 2)
    assert check_estimator(estimator)


def test_lssvm_is_ridge_on_the_centred_kernel():
    kernel = KernelCenterer().fit_transform(rbf_kernel(X, gamma=0.05))
    expected = Y.mean() + kernel @ np.linalg.solve(kernel + 0.2 * np.eye(90), Y - Y.mean())
    assert LSSVMRegressor(0.2, 0.05).fit(X, Y).predict(X) == pytest.approx(expected)


def test_lssvm_on_centres_agrees_with_the_exact_one(monkeypatch):
    x = X[:, [2, 7]]
    exact = LSSVMRegressor(0.01, 0.05).fit(x, Y).predict(x)
    for name, value in {"EXACT_ROWS": 50, "CENTRES": 45, "_CHUNK": 40}.items():
        monkeypatch.setattr(lssvm, name, value)
    fitted = LSSVMRegressor(0.01, 0.05).fit(x, Y)
    assert len(fitted.centres_) == 45
    assert fitted.predict(x) == pytest.approx(exact, abs=0.01)


@pytest.mark.parametrize("components", [1, 4, 12])
def test_pls_agrees_with_scikit_learn(components):
    expected = PLSRegression(components, scale=False).fit(X, Y).predict(X)
    assert PLS(components).fit(X, Y).predict(X) == pytest.approx(expected)


def test_pls_takes_more_components_than_the_inputs_have_rank():
    x = np.hstack([X[:, :3], X[:, :3]])
    assert PLS(40).fit(x, Y).predict(x) == pytest.approx(PLS(3).fit(x, Y).predict(x))


def test_lda_agrees_with_scikit_learn():
    peer = LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.1).fit(X, CLASSES)
    ours = ShrinkageLDA(0.1).fit(X, CLASSES).class_scores(X)
    assert np.diff(ours) == pytest.approx(np.diff(peer.decision_function(X)))


@pytest.mark.parametrize(("rest", "columns"), [(0, 3), (0.5, 15)])
def test_discriminant_axes_have_unit_spread_within_a_class(rest, columns):
    axes = ShrinkageLDA(1e-9, rest=rest).fit(X, CLASSES).transform(X)
    within = np.vstack([scale(axes[c == CLASSES], with_std=False) for c in range(4)])
    assert within.std(axis=0) == pytest.approx([1, 1, 1] + [rest] * (columns - 3))


@pytest.mark.parametrize("network", [BPNetwork, ElmanNetwork])
def test_back_propagation_gives_the_true_gradient(network):
    fitted = network(hidden=3).fit(X, Y)
    flat = np.random.default_rng(1).normal(0, 0.3, sum(w.size for w in fitted.weights_))
    loss, gradient = (lambda w, part=part: fitted._loss(w, X, Y)[part] for part in (0, 1))
    assert check_grad(loss, gradient, flat) < 1e-5 * np.linalg.norm(gradient(flat))


def test_an_elman_prediction_ignores_the_row_before():
    fitted = ElmanNetwork().fit(X, Y)
    assert fitted.predict(X[::-1])[::-1] == pytest.approx(fitted.predict(X))
    assert fitted.predict(X[5:6]) == pytest.approx(fitted.predict(X)[5])


@pytest.mark.parametrize("start", ["ga", "pso"])
def test_a_search_improves_the_starting_weights(start):
    best, _ = BPNetwork(start=start).fit(X, scale(Y)).start_curve_
    assert best[-1] < 0.95 * best[0]


@pytest.mark.parametrize("target", [Y, CLASSES], ids=["number", "classes"])
@pytest.mark.parametrize("selector", [Pearson, CARS, ForestElimination])
def test_selection_finds_the_inputs_that_matter(selector, target, monkeypatch):
    monkeypatch.setattr(elimination, "TREES", 30)
    assert selector(keep=3).fit(X, target).get_support()[[2, 7]].all()


def test_forward_steps_report_the_error_of_ridge_on_each_prefix():
    fitted = Pearson().fit(X, Y)
    first = scale(X[:, np.argsort(-fitted.importance_)[:4]])
    folds = grouped_folds(np.arange(90), 10, 0)
    miss = cross_val_predict(Ridge(0.1), first, Y, cv=folds) - Y
    assert fitted.errors_[3] == pytest.approx(np.sqrt(np.mean(miss**2)))


def test_entropy_weights_follow_the_formula():
    x = np.array([[0, 0, 5], [0, 1, 5], [0, 1, 5], [1, 0, 5]])  # entropies 0, ½ and no information
    assert EntropyWeights().fit(x, np.arange(4.0)).importance_ == pytest.approx([2 / 3, 1 / 3, 0])


@pytest.mark.parametrize(
    ("model", "settings", "y"),
    [
        ("svr", {"C": 10, "gamma": 0.02, "epsilon": 0.1}, scale(Y)),
        ("lssvm", {"alpha": 0.1, "gamma": 0.02}, Y),
        ("lssvm", {"alpha": 0.1, "gamma": 0.02}, CLASSES),
        ("svm", {"C": 10, "gamma": 0.02}, CLASSES),
        ("svm", {"C": 10, "gamma": 0.02}, CLASSES // 2),
        ("lda", {"shrinkage": 0.1}, CLASSES),
    ],
)
def test_a_quick_trial_says_what_the_real_model_says(model, settings, y):
    real = kinds.outputs(kinds.make(model, settings, y, 0).fit(X[:60], y[:60]), X[60:])
    assert kinds.trial(model, X[:60], y[:60], X[60:], 0)(settings) == pytest.approx(real, abs=0.06)
