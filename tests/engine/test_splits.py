import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from leafscan_training.calibration import fit_interval, fit_sharpness
from leafscan_training.scores import range_scores
from leafscan_training.splits import grouped_folds, joined, kennard_stone, stratified_split

GROUPS = st.lists(st.integers(0, 12), min_size=2, max_size=60).filter(lambda g: len(set(g)) > 1)


@given(GROUPS, st.integers(0, 99), st.floats(0.01, 0.99), st.booleans())
def test_no_split_parts_a_group_or_leaves_a_side_empty(groups, seed, share, with_classes):
    groups, rng = np.array(groups), np.random.default_rng(seed)
    strata = rng.integers(3, size=len(groups))
    classes = strata if with_classes else None
    folds = grouped_folds(groups, 5, seed, classes)
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(len(groups)))
    folds.append(stratified_split(groups, strata, share, seed))
    folds.append(kennard_stone(rng.random((len(groups), 2)), groups, share))
    for train, test in folds:
        assert len(train) and len(test) and len(train) + len(test) == len(groups)
        assert not set(groups[train]) & set(groups[test])


def test_strata_are_shared_out_evenly():
    rows, classes = np.arange(100), np.repeat([0, 1, 2], [70, 20, 10])
    for _, test in grouped_folds(rows, 5, 0, classes):
        assert np.bincount(classes[test]).tolist() == [14, 4, 2]
    assert np.bincount(classes[stratified_split(rows, classes, 0.3, 0)[1]]).tolist() == [21, 6, 3]


def test_one_large_group_does_not_shrink_the_test_share():
    groups = np.r_[np.zeros(100), 1 + np.arange(100) // 2]
    assert len(stratified_split(groups, groups, 0.3, 0)[1]) == 60


def test_kennard_stone_trains_on_the_extremes():
    x = np.array([[0.0], [1], [2], [5], [9], [11]])
    assert kennard_stone(x, np.arange(6), 0.5)[0].tolist() == [0, 3, 5]


def test_groups_that_share_a_row_are_joined():
    assert joined(np.array([*"aabcd"]), np.array([1, 2, 2, 3, 4])).tolist() == [0, 0, 0, 1, 2]


@pytest.mark.parametrize("rows", [25, 70, 400])
def test_an_interval_covers_nine_in_ten_new_rows(rows):
    rng, shares = np.random.default_rng(0), []
    for _ in range(60):
        predicted = rng.uniform(10, 60, rows + 500)
        measured = predicted + rng.gamma(3, 1, len(predicted)) * predicted / 20 - predicted / 7
        interval = fit_interval(measured[:rows], predicted[:rows], np.arange(rows))
        low, high = interval.around(predicted[rows:])
        shares.append(np.mean((low <= measured[rows:]) & (measured[rows:] <= high)))
    assert 0.88 < np.mean(shares) < 0.94


def test_one_large_easy_group_does_not_narrow_the_interval():
    misses = np.r_[np.linspace(-1, 1, 900), np.linspace(-10, 10, 100)]
    interval = fit_interval(misses, np.zeros(1000), np.r_[np.zeros(900, int), 1:101])
    assert interval.below[0] + interval.above[0] == pytest.approx(18, abs=0.5)


def test_sharpness_recovers_true_probabilities():
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 2, (2000, 4))
    classes = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    assert fit_sharpness(logits * 50, classes) == pytest.approx(1 / 50, rel=0.2)


def test_scores_against_a_healthy_range():
    measured, predicted = np.array([[40, 45, 70, 55, 60], [41, 52, 71, 55, 66]])
    assert range_scores(measured, predicted, (50, 65)) == pytest.approx(
        {"sensitivity": 2 / 3, "specificity": 0.5, "false_positive_rate": 0.5, "precision": 2 / 3}
    )
