"""The forest, Boruta, ReliefF and mRMR."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.feature_selection import f_classif

from simbench.selectors import (
    AnovaSelector,
    BorutaSelector,
    MRMRSelector,
    ReliefFSelector,
    TreeSelector,
    _rows,
)

seeds = st.integers(0, 10**6)


def graded(seed, sizes=(30, 20, 10), n_features=9):
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.repeat(range(len(sizes)), sizes))
    X = rng.normal(size=(len(y), n_features))
    X[:, :3] += y[:, None] * [3, 2, 1.5]
    return X, y


def xor(seed):
    X = np.random.default_rng(seed).integers(2, size=(200, 20))
    return X, X[:, 0] ^ X[:, 1]


@pytest.mark.parametrize("max_depth", [None, 2])
def test_forest_importances_equal_scikit_learn_s_up_to_chance(max_depth):
    X, y = graded(0)
    X[:, 3], X[:, 4], X[:, 5], X[:, 6] = 7, X[:, 0], X[:, 5] > 0, X[:, 6] * 1e6
    drawn = np.random.default_rng(0).integers(60, size=60)
    peer = ExtraTreesClassifier(1000, max_depth=max_depth, random_state=0).fit(X[drawn], y[drawn])
    error = np.std([tree.feature_importances_ for tree in peer], axis=0) / np.sqrt(1000)
    ours = TreeSelector(n_trees=20_000, max_depth=max_depth, random_state=0)
    ours.fit(X[drawn], y[drawn], groups=drawn)
    assert (np.abs(ours.scores_ - peer.feature_importances_) <= 4 * error).all()
    assert np.array_equal(ours.natural_support_, ours.scores_ > 1 / 9)


@given(seeds)
def test_forest_is_blind_to_the_units_of_a_feature(seed):
    X, y = graded(seed)
    units = 2.0 ** np.arange(-40, 41, 10)
    first, second = (TreeSelector(n_trees=5, random_state=seed).fit(A, y) for A in (X, X * units))
    assert first.scores_ == pytest.approx(second.scores_)
    assert first.scores_.sum() == pytest.approx(1)


def test_boruta_confirms_all_relevant_features_and_their_copies():
    X, y = graded(0, (60, 40, 20), 40)
    X[:, 3] = X[:, 2]
    selector = BorutaSelector(random_state=0).fit(X, y)
    assert np.flatnonzero(selector.natural_support_).tolist() == [0, 1, 2, 3]
    assert selector.scores_[:4].min() > 0.5 > np.median(selector.scores_)


def test_boruta_confirms_what_boruta_py_does():
    boruta = pytest.importorskip("boruta")
    X, y = graded(1, (60, 40, 20), 15)
    forest = ExtraTreesClassifier(max_depth=5)
    peer = boruta.BorutaPy(forest, 30, two_step=False, max_iter=20, random_state=0).fit(X, y)
    ours = BorutaSelector(n_trees=30, max_rounds=20, random_state=0).fit(X, y)
    assert np.array_equal(ours.natural_support_, peer.support_)


def test_boruta_does_not_take_copies_of_rows_for_signal():
    X, y = np.random.default_rng(0).normal(size=(40, 30)), np.arange(40) % 2
    drawn = np.repeat(np.arange(40), 4)
    selector = BorutaSelector(n_trees=30, random_state=0)
    assert selector.fit(X[drawn], y[drawn]).natural_support_.sum() > 10
    assert selector.fit(X[drawn], y[drawn], groups=drawn).natural_support_.sum() <= 2


def test_on_xor_the_f_test_is_at_chance_and_relieff_is_not():
    def recall(selector):
        return np.mean(
            [selector(2, random_state=0).fit(*xor(s)).get_support()[:2] for s in range(40)]
        )

    assert recall(AnovaSelector) < 0.25  # Chance is 0.1.
    assert recall(ReliefFSelector) == 1


@given(seeds, st.integers(1, 8), st.sampled_from([1, 2]))
def test_relieff_follows_its_definition(seed, n_neighbors, group_size):
    X, y = graded(seed, (12, 8, 5), 4)
    groups, scaled, expected = np.arange(25) // group_size, X / np.ptp(X, axis=0), np.zeros(4)
    for i in range(25):
        for code in range(3):
            differences = np.abs(scaled[(y == code) & (groups != groups[i])] - scaled[i])
            nearest = differences[differences.sum(axis=1).argsort()[:n_neighbors]]
            weight = -1 if code == y[i] else np.sum(y == code) / np.sum(y != y[i])
            expected += weight * nearest.mean(axis=0) / 25
    selector = ReliefFSelector(n_neighbors=n_neighbors)
    assert selector.fit(X, y, groups).scores_ == pytest.approx(expected)
    doubled = np.tile(np.arange(25), 2)
    assert selector.fit(X[doubled], y[doubled], groups[doubled]).scores_ == pytest.approx(expected)


@pytest.mark.parametrize("sizes", [(35, 15), (15, 15, 15)])
def test_relieff_equals_skrebate_where_the_other_classes_weigh_the_same(sizes):
    skrebate = pytest.importorskip("skrebate")
    X, y = graded(0, sizes)
    expected = skrebate.ReliefF(n_neighbors=10).fit(X, y).feature_importances_
    assert ReliefFSelector().fit(X, y).scores_ == pytest.approx(expected)


def test_relieff_depends_on_neither_row_order_nor_block_size(monkeypatch):
    X, y = xor(0)
    expected = ReliefFSelector().fit(X, y).scores_
    monkeypatch.setattr(_rows, "_BLOCK_CELLS", 1400)
    assert ReliefFSelector().fit(X[::-1], y[::-1]).scores_ == pytest.approx(expected)


@given(seeds, st.integers(1, 9))
def test_mrmr_follows_its_definition(seed, k):
    X, y = graded(seed)
    relevance, redundancy = f_classif(X, y)[0], np.abs(np.corrcoef(X.T)).clip(0.001)
    picked = [relevance.argmax()]
    while len(picked) < k:
        quotients = relevance / redundancy[picked].mean(axis=0)
        quotients[picked] = -1
        picked.append(quotients.argmax())
    assert MRMRSelector(k).fit(X, y).ranking_.argsort()[:k].tolist() == picked


def test_mrmr_passes_over_a_copy_and_reports_the_lot():
    y = np.arange(400) % 4
    X = np.random.default_rng(0).normal(size=(400, 3)) + np.column_stack(
        [3 * (y % 2), y, 2 * (y // 2)]
    )
    X[:, 1] = X[:, 0]
    selector = MRMRSelector(2, random_state=0).fit(X, y)
    assert selector.ranking_[2] == 2
    assert selector.n_by_lot_.tolist() == [1, 1, 0]
