"""Splits of rows into training and test. Every one keeps a group whole."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

Fold = tuple[np.ndarray, np.ndarray]  # training rows, test rows


def codes(values: np.ndarray) -> np.ndarray:
    """A number from 0 for each distinct value, or for each distinct row of a matrix."""
    return np.unique(values, axis=0, return_inverse=True)[1].ravel()


def joined(*labelings: np.ndarray) -> np.ndarray:
    """Groups in which rows that share a label in any of the labelings are together."""
    rows = np.arange(len(labelings[0]))
    leaders = [np.unique(c, return_index=True)[1][c] for c in map(codes, labelings)]
    ends = (np.tile(rows, len(leaders)), np.concatenate(leaders))
    links = coo_array((np.ones(len(ends[0])), ends), shape=(len(rows), len(rows)))
    return connected_components(links, directed=False)[1]


def grouped_folds(
    groups: np.ndarray, count: int, seed: int, classes: np.ndarray | None = None
) -> list[Fold]:
    """Shuffled folds of like size and mix of classes; fewer where there are fewer groups.

    Groups are dealt largest first, each to the fold that has least of its classes.
    """
    groups = codes(groups)
    classes = np.zeros(len(groups), int) if classes is None else codes(classes)
    content = np.zeros((groups.max() + 1, classes.max() + 1))
    np.add.at(content, (groups, classes), 1)
    sizes, shares = content.sum(axis=1), content / content.sum(axis=0)
    order = np.random.default_rng(seed).permutation(len(content))
    # Sizes within a factor of two count as equal, so that another seed gives other folds.
    order = order[np.argsort(-np.log2(sizes[order]).astype(int), kind="stable")]
    count = min(count, len(content))
    held, filled = np.zeros((count, content.shape[1])), np.zeros(count)
    fold_of = np.zeros(len(content), int)
    for group in order:
        fold = fold_of[group] = np.argmin(held @ shares[group] + 1e-12 * filled)
        held[fold] += shares[group]
        filled[fold] += sizes[group]
    return [_around(fold_of[groups] == fold) for fold in range(count) if filled[fold]]


def stratified_split(groups: np.ndarray, strata: np.ndarray, test_share: float, seed: int) -> Fold:
    """One split that tests the same share of every stratum."""
    groups, rng = codes(groups), np.random.default_rng(seed)
    stratum = codes(strata)[np.unique(groups, return_index=True)[1]]
    order = np.lexsort((rng.random(len(stratum)), stratum))
    sizes, owed = np.bincount(groups), rng.uniform(-0.5, 0.5)
    tested: list[int] = []
    # A group too large for the test share can only be trained on, and the others make up for it.
    fitting = order[sizes[order] <= max(1.5 * test_share * len(groups), sizes.min())]
    share = min(test_share * len(groups) / sizes[fitting].sum(), max(test_share, 0.7))
    for group in fitting:
        owed += share * sizes[group]
        if owed >= sizes[group] / 2 and len(tested) < len(order) - 1:
            tested.append(group)
            owed -= sizes[group]
    return _around(np.isin(groups, tested or fitting[:1]))


def kennard_stone(x: np.ndarray, groups: np.ndarray, test_share: float) -> Fold:
    """Train on the groups that span the inputs, each the farthest from those before.

    It must not run class by class: that tests just the rows that lie near a training row of their
    own class, and shuffled labels then score an AUC of 0.7.
    """
    groups = codes(groups)
    centres = np.zeros((groups.max() + 1, x.shape[1]))
    np.add.at(centres, groups, x / np.bincount(groups)[groups, None])
    tested = min(max(1, round(test_share * len(centres))), len(centres) - 1)
    pick = np.square(centres - centres.mean(axis=0)).sum(axis=1).argmax()
    gaps = np.full(len(centres), np.inf)
    for _ in range(len(centres) - tested):
        gaps = np.minimum(gaps, np.square(centres - centres[pick]).sum(axis=1))
        gaps[pick] = -1
        pick = gaps.argmax()
    return _around(gaps[groups] >= 0)


def _around(tested: np.ndarray) -> Fold:
    return np.flatnonzero(~tested), np.flatnonzero(tested)
