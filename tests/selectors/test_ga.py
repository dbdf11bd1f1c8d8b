import random
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC
from sklearn.tree import ExtraTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from simbench.selectors import GASelector
from simbench.selectors.ga import FixedSize, FreeSize, evolve

SMALL = {"population": 10, "generations": 2}


def dataset(n_features, n_samples=60):
    """Each of the first three columns tells one of four classes from the rest."""
    y = np.arange(n_samples) % 4
    X = np.random.default_rng(0).normal(size=(n_samples, n_features))
    X[:, :3] += 4 * np.eye(4)[y, :3]
    return X, y


def search(evaluate, operators, seed=0, size=10, generations=5):
    rates = {"crossover": 0.8, "mutation": 0.5, "tournament": 3}
    rng = np.random.default_rng(seed)
    return evolve(evaluate, operators, rng, size=size, generations=generations, **rates)


@parametrize_with_checks([GASelector(**SMALL), GASelector(1, free_size=True, **SMALL)])
def test_ga_is_a_scikit_learn_selector(estimator, check):
    check(estimator)


def test_a_short_search_among_many_features_gives_exactly_k():
    ga = GASelector(6, random_state=0, **SMALL).fit(*dataset(1000))
    assert {len(subset) for subset in ga.fitness_} == {6}
    assert ga.fitness_[tuple(ga.get_support(indices=True))] == max(ga.fitness_.values())
    assert (np.diff(np.nan_to_num(ga.scores_[ga.ranking_.argsort()])) <= 0).all()
    assert ga.depends_on_k
    assert ga.natural_support_ is None


@given(st.integers(1, 12), st.integers(1, 12), st.integers(0, 100))
def test_subsets_keep_their_size_and_are_never_empty(n_features, k, seed):
    k = min(k, n_features)
    assert {len(set(each)) for each in search(sum, FixedSize(n_features, k), seed)} == {k}
    assert all(search(lambda subset: -len(subset), FreeSize(n_features), seed))


def test_each_subset_is_evaluated_once():
    calls = []
    scores = search(lambda subset: calls.append(subset) or 0, FixedSize(6, 2), generations=30)
    assert calls == list(scores)
    assert set(calls) == set(combinations(range(6), 2))


def test_the_search_finds_one_subset_among_a_billion():
    target = {3, 14, 15, 26, 53, 97}
    scores = search(
        lambda each: len(target & set(each)), FixedSize(100, 6), size=50, generations=40
    )
    assert max(scores.values()) == 6


def test_the_relevant_features_are_found():
    assert GASelector(3, random_state=0).fit(*dataset(40)).ranking_[:3].max() == 3


def test_free_size_puts_a_small_best_subset_on_top_whatever_k():
    X, y = dataset(40)
    first, second = (GASelector(k, free_size=True, random_state=0).fit(X, y) for k in (2, 20))
    best = first.natural_support_
    assert best[:3].all()
    assert first.ranking_[best].max() == best.sum() < 10
    assert not first.depends_on_k
    np.testing.assert_array_equal(first.ranking_, second.ranking_)


def test_svc_as_the_estimator_gives_the_same_search():
    X, y = dataset(20)
    svc = SVC(kernel="linear", tol=1e-6, max_iter=10**6)
    ours, peer = (
        GASelector(4, estimator=e, random_state=0, **SMALL).fit(X, y) for e in (None, svc)
    )
    assert ours.fitness_ == pytest.approx(peer.fitness_)
    np.testing.assert_array_equal(ours.ranking_, peer.ranking_)


@pytest.mark.parametrize("estimator", [None, ExtraTreeClassifier()])
def test_global_random_state_is_neither_used_nor_changed(estimator):
    results = []
    for seed in (1, 2):
        random.seed(seed)
        np.random.seed(seed)  # noqa: NPY002
        ga = GASelector(3, estimator=estimator, random_state=0, **SMALL).fit(*dataset(20))
        results.append((ga.fitness_, ga.ranking_.tolist()))
        assert random.getstate() == random.Random(seed).getstate()
        assert np.random.rand() == np.random.RandomState(seed).rand()  # noqa: NPY002
    assert results[0] == results[1]


def test_class_names_do_not_matter():
    X, y = dataset(20)
    ga = GASelector(3, random_state=0, **SMALL)
    assert ga.fit(X, y).fitness_ == ga.fit(X, np.array(list("zamb"))[y]).fitness_


def test_equally_fit_subsets_are_reported_as_decided_by_lot():
    y = np.arange(20) % 2
    X = np.column_stack([9 * y, np.zeros((20, 7))])
    fits = [GASelector(3, generations=3, random_state=seed).fit(X, y) for seed in range(6)]
    assert all(fit.ranking_[0] == 1 and fit.n_by_lot_[:3].tolist() == [0, 1, 2] for fit in fits)
    assert len({tuple(fit.get_support()) for fit in fits}) > 2


def test_groups_keep_copied_rows_from_inflating_the_fitness():
    rows = np.repeat(np.arange(30), 4)
    X, y = np.random.default_rng(0).normal(size=(30, 40))[rows], rows % 2
    ga = GASelector(40, random_state=0, **SMALL)
    assert ga.fit(X, y).scores_[0] > 0.95
    assert ga.fit(X, y, groups=rows).scores_[0] < 0.75


def test_a_failure_to_converge_is_reported():
    X, y = dataset(3, n_samples=20)
    with pytest.warns(ConvergenceWarning):
        GASelector(3, **SMALL).fit(X * 1e30, np.sort(y))
