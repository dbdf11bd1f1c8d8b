import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_selection import SelectKBest, f_classif
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from simbench.errors import InputError
from simbench.selectors import (
    AnovaSelector,
    EnsembleSelector,
    GroupedSelector,
    HeterogeneousEnsembleSelector,
    LassoSelector,
    MarginWeightedSelector,
    MRMRSelector,
    MutualInfoSelector,
    OutliersRemovedSelector,
    RebalancedSelector,
)
from simbench.selectors._rows import GroupSampler

WRAPPERS = [
    EnsembleSelector,
    MarginWeightedSelector,
    OutliersRemovedSelector,
    RebalancedSelector,
    GroupedSelector,
]


def sample(seed=0, sizes=(40, 20), n_features=12, n_relevant=3, gap=2.0):
    y = np.repeat(range(len(sizes)), sizes)
    X = np.random.default_rng(seed).normal(size=(len(y), n_features))
    X[:, :n_relevant] += gap * y[:, None]
    return X, y


def seen_by(stabiliser, X, y, groups=None, **settings):
    """Return the samples that the wrapped selector is given."""
    seen = []

    def spy(X, y, groups=None):
        seen.append((X, y, groups))
        return X.mean(axis=0)

    stabiliser(spy, random_state=0, **settings).fit(X, y, groups)
    return seen


def stability(selector, samples):
    """Return Nogueira's measure over fresh samples."""
    runs = [selector.set_params(random_state=0).fit(*each).get_support() for each in samples]
    return 1 - np.var(runs, axis=0, ddof=1).mean() / np.var(runs)


@pytest.mark.filterwarnings("ignore:.*takes no `groups`")
@pytest.mark.parametrize("stabiliser", WRAPPERS)
@pytest.mark.parametrize(
    "member",
    [
        f_classif,
        RidgeClassifier(),
        make_pipeline(StandardScaler(), SelectKBest()),
        LassoSelector(n_alphas=10),
        RebalancedSelector(MutualInfoSelector(), method="smote"),
    ],
    ids=["function", "estimator", "pipeline", "ours", "stabiliser"],
)
def test_any_selector_can_be_wrapped(stabiliser, member):
    selector = stabiliser(member, 3, random_state=0).fit(*sample())
    assert selector.get_support()[:3].all()
    assert (selector.natural_support_ is not None) == isinstance(member, LassoSelector)


@pytest.mark.parametrize("stabiliser", WRAPPERS)
def test_dependence_on_k_is_inherited(stabiliser):
    assert stabiliser(MRMRSelector()).depends_on_k
    assert not stabiliser(LassoSelector()).depends_on_k


@pytest.mark.parametrize("stabiliser", WRAPPERS)
@pytest.mark.parametrize("groups", [None, np.arange(60) // 2])
def test_copies_and_groups_reach_the_selector_marked(stabiliser, groups):
    X, y = sample(gap=0)
    for rows, _, marks in seen_by(stabiliser, X, y, groups):
        origins = (rows[:, None, :1] == X[None]).any(axis=2).argmax(axis=1)
        expected = origins if groups is None else groups[origins]
        marks = np.arange(len(rows)) if marks is None else marks
        assert np.array_equal(marks[:, None] == marks, expected[:, None] == expected)


@given(st.integers(0, 10**6), st.integers(2, 12))
def test_resampling_keeps_groups_whole_and_every_class(seed, n_groups):
    rng = np.random.default_rng(seed)
    groups, y = rng.permutation(24) % n_groups, np.repeat([0, 1, 2], [14, 9, 1])
    sampler = GroupSampler(y, groups)
    times = np.bincount(sampler.bootstrap(rng), minlength=24)
    assert len(set(zip(groups, times, strict=True))) == n_groups
    assert sum(dict(zip(groups, times, strict=True)).values()) == n_groups
    assert set(y[times > 0]) == {0, 1, 2}
    first, second = sampler.halves(rng)
    assert sorted([*first, *second]) == list(range(24))
    assert not set(groups[first]) & set(groups[second])


@pytest.mark.parametrize(
    ("aggregation", "aggregate"),
    [
        ("mean", lambda ranks: 1 - (ranks.mean(axis=0) - 1) / 4),
        ("median", lambda ranks: 1 - (np.median(ranks, axis=0) - 1) / 4),
        ("exponential", lambda ranks: np.exp(-ranks / 2).mean(axis=0)),
        ("threshold", lambda ranks: (ranks <= 2).mean(axis=0)),
    ],
)
def test_aggregations_follow_their_formulas(aggregation, aggregate):
    ranks = np.array([[1, 2, 3, 4], [1, 3, 2, 4], [4, 2, 1, 3]])
    members = [lambda X, y, row=row: -row for row in ranks]
    ensemble = HeterogeneousEnsembleSelector(members, 2, aggregation=aggregation)
    assert ensemble.fit(*sample(n_features=4)).scores_ == pytest.approx(aggregate(ranks))
    assert ensemble.depends_on_k == (aggregation in ("exponential", "threshold"))
    assert not ensemble.set_params(cutoff=2).depends_on_k


def test_a_member_s_lots_are_no_votes():
    members = [lambda X, y: [0, 0, 0, 0], lambda X, y: [9, 5, 5, 1]]
    ensemble = HeterogeneousEnsembleSelector(members).fit(*sample(n_features=4))
    assert ensemble.ranking_[[0, 3]].tolist() == [1, 4]
    assert ensemble.n_by_lot_.tolist() == [0, 1, 0, 0]


def test_hybrid_ensemble_gives_every_bootstrap_to_every_member():
    def hybrid(spy, **settings):
        return HeterogeneousEnsembleSelector([spy, spy], n_resamples=3, **settings)

    samples = [rows.tobytes() for rows, _, _ in seen_by(hybrid, *sample())]
    assert samples[::2] == samples[1::2]
    assert len(set(samples)) == 3


def test_empty_ensemble_is_refused():
    with pytest.raises(InputError, match="selectors"):
        HeterogeneousEnsembleSelector([]).fit(*sample())


def test_bagging_steadies_mutual_information():
    samples = [sample(seed, (30, 30), 40, 5, gap=1.0) for seed in range(30)]
    alone = stability(MutualInfoSelector(5), samples)
    assert stability(EnsembleSelector(MutualInfoSelector(), 5), samples) > alone + 0.05


def test_a_mislabelled_row_gets_the_least_weight_and_the_fewest_copies():
    X, y = sample(n_features=5, gap=5)
    y[0] = 1
    weights = MarginWeightedSelector().fit(X, y).weights_
    assert weights.mean() == pytest.approx(1)
    assert weights[0] < 0.5 * np.median(weights)
    [(_, _, marks)] = seen_by(MarginWeightedSelector, X, y)
    assert np.bincount(marks) == pytest.approx(10 * weights, abs=0.5)


@pytest.mark.parametrize("stabiliser", [OutliersRemovedSelector, MarginWeightedSelector])
def test_remedies_for_outliers_steady_the_f_test_where_there_are_some(stabiliser):
    samples = [sample(seed, (30, 30), 40, 5, gap=1.5) for seed in range(20)]
    for X, _ in samples:
        X[::20] *= 10
    assert stability(stabiliser(k=5), samples) > stability(AnovaSelector(5), samples) + 0.05


def test_outliers_are_dropped_with_all_their_copies_and_nothing_else():
    X, y = sample(sizes=(40, 20, 3))
    X[[5, 45, 62]] += 8
    rows = np.r_[np.arange(63), [5] * 50]
    outliers = OutliersRemovedSelector().fit(X[rows], y[rows], groups=rows).outliers_
    assert np.array_equal(outliers, np.isin(rows, [5, 45]))


@pytest.mark.parametrize(("method", "size"), [("over", 40), ("under", 4), ("smote", 40)])
def test_rebalanced_classes_are_equal_in_size(method, size):
    X, y = sample(sizes=(40, 20, 4))
    [(rows, labels, _)] = seen_by(RebalancedSelector, X, y, method=method)
    assert np.bincount(labels).tolist() == [size] * 3
    assert np.isin(rows, X).all() == (method != "smote")


def test_smote_never_moves_a_row_toward_its_own_copy():
    X, y = sample(sizes=(40, 2))
    rows = np.r_[np.arange(40), [40, 41] * 7]
    [(seen, _, marks)] = seen_by(RebalancedSelector, X[rows], y[rows], rows, method="smote")
    assert not np.isin(seen[54:], X).any()
    assert set(marks[54:]) == {40, 41}
    with pytest.raises(InputError, match=r"'1'.*SMOTE"):
        RebalancedSelector(method="smote").fit(X[:41], y[:41])


def correlated_blocks(seed):
    rng = np.random.default_rng(seed)
    shared, y = sample(seed, (50, 50), 10, 2, gap=1.5)
    return (np.repeat(shared, 4, axis=1) + rng.normal(size=(100, 40)) / 4) * np.tile([1, -1], 20), y


def test_clusters_are_the_correlated_blocks_whatever_their_signs():
    selector = GroupedSelector(k=8, random_state=0).fit(*correlated_blocks(0))
    blocks = np.arange(40) // 4
    assert np.array_equal(
        selector.clusters_[:, None] == selector.clusters_, blocks[:, None] == blocks
    )
    assert selector.get_support()[:8].all()


def test_grouping_steadies_the_lasso_on_correlated_blocks():
    samples = [correlated_blocks(seed) for seed in range(10)]
    alone = stability(LassoSelector(8), samples)
    assert stability(GroupedSelector(LassoSelector(), 8), samples) > alone + 0.2


def test_without_correlation_grouping_changes_nothing():
    X, y = sample(gap=0.5)
    assert np.array_equal(GroupedSelector().fit(X, y).ranking_, AnovaSelector().fit(X, y).ranking_)
