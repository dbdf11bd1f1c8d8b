import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.feature_selection import f_classif
from sklearn.tree import DecisionTreeClassifier

from simbench.errors import InputError
from simbench.selectors import (
    AnovaSelector,
    GiniSelector,
    InformationGainSelector,
    PearsonSelector,
    SpearmanSelector,
    TTestSelector,
)
from simbench.selectors._kernels.sorting import sort_columns

FIVE = [TTestSelector, PearsonSelector, SpearmanSelector, InformationGainSelector, GiniSelector]
SPLITS = [(InformationGainSelector, "entropy"), (GiniSelector, "gini")]


@st.composite
def samples(draw):
    """Columns that are plain, tied, duplicated, tiny, huge and far from 0."""
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    sizes = draw(st.lists(st.integers(4, 15), min_size=2, max_size=4))
    y = rng.permutation(np.repeat(range(len(sizes)), sizes))
    X = rng.normal(size=(len(y), 6)) + y[:, None] / 2
    X[:, 1], X[:, 2] = (2 * X[:, 1]).round(), X[:, 0]
    return X * [1, 1, 1, 1e-9, 1e9, 1] + [0, 0, 0, 0, 0, 1e4], y


def best_against_the_rest(statistic, X, y):
    return [max(abs(statistic(x, y == code)) for code in np.unique(y)) for x in X.T]


def stump_gain(criterion, x, y):
    tree = DecisionTreeClassifier(criterion=criterion, max_depth=1)
    tree.fit(stats.rankdata(x)[:, None], y)
    return tree.tree_.compute_feature_importances(normalize=False)[0]


@given(samples())
def test_f_equals_scikit_learn_s(sample):
    X, y = sample
    expected = f_classif(X - X.mean(axis=0), y)[0]
    assert AnovaSelector().fit(X, y).scores_ == pytest.approx(expected, rel=1e-8)


@pytest.mark.parametrize(
    ("selector", "statistic"),
    [
        (TTestSelector(), lambda x, own: stats.ttest_ind(x[own], x[~own], equal_var=False)[0]),
        (TTestSelector(pooled=True), lambda x, own: stats.ttest_ind(x[own], x[~own])[0]),
        (PearsonSelector(), lambda x, own: np.corrcoef(x, own)[0, 1]),
        (SpearmanSelector(), lambda x, own: stats.spearmanr(x, own)[0]),
    ],
    ids=["welch", "pooled", "pearson", "spearman"],
)
@given(sample=samples())
def test_scores_equal_scipy_s(selector, statistic, sample):
    expected = best_against_the_rest(statistic, *sample)
    assert selector.fit(*sample).scores_ == pytest.approx(expected, rel=1e-7, abs=1e-9)


@pytest.mark.parametrize(("selector", "criterion"), SPLITS)
@given(sample=samples())
def test_split_gains_equal_those_of_a_decision_stump(selector, criterion, sample):
    X, y = sample[0][:, [1, 3]], sample[1]
    expected = best_against_the_rest(lambda x, own: stump_gain(criterion, x, own), X, y)
    assert selector().fit(X, y).scores_ == pytest.approx(expected, abs=1e-12)
    joint = [stump_gain(criterion, x, y) for x in X.T]
    assert selector(multiclass="joint").fit(X, y).scores_ == pytest.approx(joint, abs=1e-12)


@given(st.integers(2, 300), st.integers(1, 140))
def test_sorting_network_sorts_any_shape(n_rows, n_columns):
    X = np.random.default_rng(n_rows).integers(n_rows, size=(n_rows, n_columns)).astype(float)
    rows, rises = sort_columns(X, np.arange(n_rows))
    assert np.array_equal(np.take_along_axis(X, rows, axis=0), np.sort(X, axis=0))
    assert np.array_equal(rises[:-1], np.diff(np.sort(X, axis=0), axis=0) > 0)


def test_f_puts_a_separating_column_first_and_a_constant_last():
    X = np.array([[7, 7, 7, 7], [2, 2, 9, 9], [1, 3, 2, 4]]).T
    assert AnovaSelector().fit(X, [0, 0, 1, 1]).scores_.tolist() == [0, np.inf, 0.5]


def test_gini_is_not_flat_with_several_classes():
    X, y = np.array([range(1, 9), [1, 2] * 4]).T, [0, 0, 1, 1, 2, 2, 3, 3]
    impurities = 0.75 - GiniSelector(multiclass="joint").fit(X, y).scores_
    assert impurities == pytest.approx([0.5, 0.75])
    assert GiniSelector().fit(X, y).ranking_.tolist() == [1, 2]


@pytest.mark.parametrize("selector", [AnovaSelector, *FIVE])
def test_a_class_in_the_middle_scores_the_same_under_any_name(selector):
    X = np.array([[0.0, 0, 5, 5, 0, 0]]).T
    first, second = (selector().fit(X, y).scores_ for y in ([0, 0, 1, 1, 2, 2], [0, 0, 2, 2, 1, 1]))
    assert first == second > 0


@pytest.mark.parametrize("selector", FIVE)
def test_every_class_gets_its_share_of_the_top(selector):
    y = np.arange(900) % 3
    marks = np.repeat([0, 1, 2], [10, 2, 2])
    X = np.random.default_rng(0).normal(size=(900, 14)) + (y[:, None] == marks) * np.where(
        marks, 2, 2.5
    )
    support = selector(6, random_state=0).fit(X, y).get_support()
    assert np.bincount(marks[support]).tolist() == [2, 2, 2]


def test_pooled_t_ranks_two_classes_as_pearson_does_and_welch_does_not():
    X, y = np.random.default_rng(0).normal(size=(38, 200)), np.arange(38) < 11
    pearson = PearsonSelector().fit(X, y).ranking_
    assert np.array_equal(TTestSelector(pooled=True).fit(X, y).ranking_, pearson)
    assert not np.array_equal(TTestSelector().fit(X, y).ranking_, pearson)


def test_welch_names_a_class_of_one_row():
    with pytest.raises(InputError, match=r"'c'.*pooled"):
        TTestSelector().fit(np.eye(5), [*"aabbc"])
