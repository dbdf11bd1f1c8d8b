import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from simbench.selectors import RandomSelector, VarianceSelector
from simbench.selectors.ranking import merge_in_turn, rank_by_score

default_rng = np.random.default_rng


def test_nan_ranks_last_and_ties_are_counted():
    order, n_by_lot = rank_by_score(np.array([np.nan, 2, np.inf, 2, 2, -np.inf]), default_rng(0))
    assert (order[0], sorted(order[1:4]), *order[4:]) == (2, [1, 3, 4], 5, 0)
    assert n_by_lot.tolist() == [0, 1, 2, 0, 0, 0]


def test_second_score_breaks_only_the_ties_of_the_first():
    ranking = rank_by_score(np.array([0.0, 0, 1, 0]), default_rng(0), then=np.array([5.0, 9, 0, 1]))
    assert ranking.order.tolist() == [2, 1, 0, 3]
    assert not ranking.n_by_lot.any()


@given(st.integers(0, 10**6), st.integers(2, 5), st.integers(1, 30))
def test_merged_ranking_starts_with_the_union_of_each_list_s_best(seed, n_lists, n_features):
    scores = default_rng(seed).random((n_lists, n_features))
    order, n_by_lot = merge_in_turn(scores, default_rng(0))
    for depth in range(1, n_features + 1):
        union = set(np.argsort(-scores, axis=1)[:, :depth].ravel())
        assert set(order[: len(union)]) == union
    assert not n_by_lot.any()
    assert np.array_equal(merge_in_turn(scores[::-1], default_rng(1)).order, order)


def test_merge_counts_only_the_tied_list_s_picks_as_lots():
    scores = np.array([[9.0, 8, 7, 0, 0, 0, 0], [0, 0, 0, 5, 5, 5, 5]])
    assert merge_in_turn(scores, default_rng(0)).n_by_lot.tolist() == [0, 1, 1, 2, 2, 3, 0]


@given(arrays(float, array_shapes(min_dims=2, max_dims=2), elements=st.integers(0, 3)))
def test_no_lots_are_reported_only_where_every_lot_gives_the_same_top(scores):
    rankings = [merge_in_turn(scores, default_rng(seed)) for seed in range(12)]
    for k in range(1, scores.shape[1] + 1):
        if not any(ranking.n_by_lot[k - 1] for ranking in rankings):
            assert len({frozenset(ranking.order[:k]) for ranking in rankings}) == 1


@pytest.mark.parametrize("control", [RandomSelector, VarianceSelector])
def test_controls_are_at_chance_on_standardised_data(control):
    X = default_rng(0).normal(1000, np.geomspace(0.01, 100, 20), size=(500, 20))
    X, y = (X - X.mean(axis=0)) / X.std(axis=0), np.arange(500) % 2
    fits = [control(3, random_state=seed).fit(X, y) for seed in range(200)]
    assert np.mean([fit.get_support() for fit in fits], axis=0) == pytest.approx(0.15, abs=0.08)
    assert {fit.n_by_lot_[2] for fit in fits} == {3 if control is VarianceSelector else 0}


def test_variance_control_scores_the_variance():
    X = default_rng(0).normal(5, [1, 2, 3], size=(20, 3))
    assert VarianceSelector().fit(X, np.arange(20) % 2).scores_ == pytest.approx(X.var(axis=0))
