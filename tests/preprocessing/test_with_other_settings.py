"""Steps that are right alone must stay right with gaps, batches and unequal depths."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import ttest_ind
from sklearn.feature_selection import SelectKBest
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, RobustScaler, StandardScaler

from simbench import InputError
from simbench.linear import indicators
from simbench.preprocessing import LinearAdjuster, QuantileNormalizer, Rarefier
from simbench.preprocessing.steps import Preprocessing, impute

Y = np.arange(30) % 2


def applied(X, *steps, **given_):
    return Preprocessing(**given_).apply(X[:30], X[30:], np.random.default_rng(0), Y, None, steps)


@pytest.fixture
def gappy():
    rng = np.random.default_rng(0)
    return np.where(rng.random((40, 8)) < 0.2, np.nan, rng.lognormal(2, 1, (40, 8)))


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.integers(0, 999), st.integers(-8, 8), st.sampled_from([0, 1, 1e9]))
def test_a_feature_that_the_design_explains_becomes_constant(seed, power, level):
    rng = np.random.default_rng(seed)
    design = np.column_stack([indicators(np.arange(40) % 4), rng.normal(50, 9, 40)])
    X = (design @ rng.normal(size=(5, 2)) + level) * 10.0**power
    X[:, 1] += rng.normal(size=40) * 1e-3 * 10.0**power
    adjuster = LinearAdjuster().fit(X[:30], covariates=design[:30])
    adjusted = adjuster.transform(X, covariates=design)
    assert [len(set(column)) > 1 for column in adjusted.T] == [False, True]


@pytest.mark.parametrize(
    "step",
    [
        SimpleImputer(strategy="constant", fill_value=0),
        FunctionTransformer(np.nan_to_num),
        make_pipeline(SimpleImputer(strategy="constant", fill_value=0)),
    ],
)
def test_any_imputer_gets_the_gaps_after_the_filter_and_before_the_normalisation(gappy, step):
    gappy[:, 3] = 0
    train, test, kept = applied(gappy, step, min_prevalence=0.5, log=True, normalize="quantile")
    filled = np.nan_to_num(np.log2(1 + np.delete(gappy, 3, axis=1)))
    expected = QuantileNormalizer().fit(filled[:30]).transform(filled)
    assert np.vstack([train, test]) == pytest.approx(expected)
    assert 3 not in kept


def test_a_scaler_stays_before_its_imputer(gappy):
    expected = make_pipeline(StandardScaler(), KNNImputer()).fit(gappy[:30]).transform(gappy)
    assert np.vstack(applied(gappy, StandardScaler(), KNNImputer())[:2]) == pytest.approx(expected)


def test_an_imputer_gets_the_gaps_after_a_step_that_cannot_take_them(gappy):
    train, _, kept = applied(gappy, SelectKBest(k=3), SimpleImputer(strategy="constant"))
    assert train == pytest.approx(np.nan_to_num(gappy[:30, kept]))


def test_an_imputer_gets_gaps_that_only_the_test_rows_have(gappy):
    gappy[:30] = np.nan_to_num(gappy[:30], nan=5)
    test = applied(gappy, SimpleImputer(strategy="constant"))[1]
    assert test == pytest.approx(np.nan_to_num(gappy[30:]))


def test_other_steps_still_get_the_medians(gappy):
    expected = RobustScaler().fit_transform(impute(gappy[:30], gappy[30:])[0])
    assert applied(gappy, RobustScaler())[0] == pytest.approx(expected)


def test_an_imputer_that_adds_features_is_refused(gappy):
    with pytest.raises(InputError, match="SimpleImputer"):
        applied(gappy, SimpleImputer(add_indicator=True))


def test_rarefying_removes_the_effect_of_depth_and_keeps_a_marker():
    rng = np.random.default_rng(1)
    means = rng.lognormal(0.5, 1.5, 300) * (1 + 5 * Y[:, None])
    means[:, 0] = 20 * (1 + 5 * Y) * (1 + 3 * Y)
    X = rng.poisson(means * rng.gamma(5, 0.2, means.shape)).astype(float)

    def found(**more):
        train, _, kept = applied(X, min_prevalence=0.1, normalize="clr", **more)
        p = ttest_ind(train[Y == 0], train[Y == 1]).pvalue
        return (np.arange(300) if kept is None else kept)[p < 0.05 / 300].tolist()

    assert len(found()) > 10
    assert found(rarefy=True) == [0]


def test_rarefying_keeps_gaps_copies_and_shallow_samples():
    X = np.array([[900, np.nan, 100], [900, np.nan, 100], [5, 5, 0], [0, 0, 0]])
    assert Rarefier().fit(X).depth_ == 10
    thinned = Rarefier(200).fit_transform(X)
    np.testing.assert_array_equal(thinned[1:], [thinned[0], *X[2:]])
    assert thinned[0] == pytest.approx([180, np.nan, 20], abs=30, nan_ok=True)
    with pytest.raises(InputError, match=r"0\.5"):
        Rarefier().fit(X / 10)
