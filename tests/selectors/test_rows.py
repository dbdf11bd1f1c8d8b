import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from simbench.errors import InputError
from simbench.selectors._rows import inner_folds


def folds_of(y, groups=None, n_folds=5, seed=0):
    groups = None if groups is None else np.array(groups)
    return inner_folds(np.array(y), groups, n_folds, np.random.default_rng(seed))


@pytest.mark.parametrize("seed", range(10))
def test_bootstrap_copies_stay_on_one_side(seed):
    drawn = np.array([0, 0, 0, 1, 2, 2, 3, 4, 4, 5])
    folds = folds_of(drawn // 3, drawn, n_folds=2, seed=seed)
    assert len(folds) == 2
    assert all(set(drawn[train]).isdisjoint(drawn[test]) for train, test in folds)


def test_folds_are_stratified_and_test_each_row_once():
    y = np.repeat(range(4), [25, 10, 20, 5])
    tests = [test for _, test in folds_of(y)]
    assert [np.bincount(y[test]).tolist() for test in tests] == [[5, 2, 4, 1]] * 5
    assert sorted(np.concatenate(tests)) == list(range(60))


def test_the_seed_shuffles_the_rows():
    y = np.arange(40) % 2
    assert folds_of(y, seed=0)[0][1].tolist() != folds_of(y, seed=1)[0][1].tolist()


def test_a_class_of_one_group_is_never_tested():
    folds = folds_of([0, 0, 0, 1, 1], groups=[0, 1, 2, 3, 3])
    assert sorted(test.tolist() for _, test in folds) == [[0], [1], [2]]


def test_one_group_per_class_is_refused():
    with pytest.raises(InputError, match="2 group"):
        folds_of([0, 0, 1, 1], groups=[0, 0, 1, 1])


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 9)), max_size=30), st.integers(2, 6))
def test_every_training_set_holds_every_class_and_whole_groups(rows, n_folds):
    labels, groups = np.array([*rows, (4, 10), (4, 11)]).T
    y = np.unique(labels, return_inverse=True)[1]
    folds = folds_of(y, groups, n_folds)
    assert 2 <= len(folds) <= n_folds
    for train, test in folds:
        assert len(test) > 0
        assert len(train) + len(test) == len(y)
        assert set(y[train]) == set(y)
        assert set(groups[train]).isdisjoint(groups[test])
