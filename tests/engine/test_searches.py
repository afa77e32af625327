import numpy as np
import pytest

from leafscan_training.parameters import Space
from leafscan_training.recipe import Search
from leafscan_training.searches import SEARCHES, Budget, Evaluator
from leafscan_training.tuning import CrossValidation, InnerFold, tune

X = np.eye(2)


def valley(point):
    """Diagonal and narrow, as the error of a kernel model is."""
    a, b = point - [0.8, 0.3]
    return 1 + 10 * (a + b) ** 2 + (a - b) ** 2


@pytest.mark.parametrize("method", SEARCHES)
def test_each_search_converges_stops_and_repeats(method):
    runs = [Evaluator(valley, 2) for _ in range(2)]
    for evaluate in runs:
        SEARCHES[method](evaluate, Budget(20, 500), np.random.default_rng(0))
    assert runs[0].best_error < 1.02
    assert len(runs[0].best_by_round) < 150
    assert runs[0].mean_by_round == runs[1].mean_by_round


def test_a_range_is_searched_on_a_log_scale_and_a_value_is_fixed():
    space = Space("svr", {"C": (1, 256), "gamma": 0.5}, True, np.eye(3))
    assert space.at(np.array([0.5])) == {"C": 16, "gamma": 0.5, "epsilon": 0.1}


def test_the_default_kernel_width_follows_the_spread_of_the_inputs():
    narrow, wide = (Space("lssvm", {}, True, size * np.eye(3)).ranges["gamma"] for size in (1, 10))
    assert narrow == pytest.approx(100 * np.array(wide))


def counting_folds(fits, size=40):
    def predict(settings):
        fits.append(settings["alpha"])
        return np.full(size, np.log10(settings["alpha"]))

    return [InnerFold(size, predict, lambda output: 1 + output**2)] * 5


def test_nothing_is_fitted_twice_and_a_loser_is_dropped_early():
    fits = []
    error = CrossValidation(counting_folds(fits), Space("ridge", {"alpha": (1, 100)}, True, X))
    assert [error(np.array([at])) for at in (0, 0.001, 1)] == pytest.approx([1, 1, 5**0.5])
    assert fits == [1] * 5 + [100]


def test_the_winner_is_tried_on_the_folds_that_a_search_left_out():
    space = Space("ridge", {"alpha": (0.01, 100)}, True, X)
    settings, outputs, trace = tune(counting_folds([], size=400), space, Search(), 0)
    assert settings["alpha"] == pytest.approx(1, rel=0.1)
    assert len(outputs) == 5
    assert trace.points[trace.errors.argmin()] == settings["alpha"]
