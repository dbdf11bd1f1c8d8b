import numpy as np
import pandas as pd
import pytest
from scipy import stats

from simbench import InputError
from simbench.preprocessing import LogCPM
from simbench.selectors import ModeratedTSelector


@pytest.mark.parametrize(
    ("result", "matrix", "label", "covariates", "trend"),
    [
        ("two_groups", "X", "group2", [], False),
        ("three_groups", "X", "group3", [], False),
        ("covariate", "X", "group2", ["age"], False),
        ("covariate_batch", "X", "group2", ["age", "batch"], False),
        ("three_groups_covariate", "X", "group3", ["age"], False),
        ("trend", "X", "group2", [], True),
        ("infinite_prior", "X_equal_var", "group2", [], False),
        ("constant_feature", "constant", "group2", [], False),
        ("trend_on_log_cpm", "log_cpm", "group2", [], True),
    ],
)
@pytest.mark.filterwarnings("ignore:preprocess.min_count")
def test_it_equals_limma(from_r, result, matrix, label, covariates, trend):
    inputs, expected = from_r[0], from_r[1][f"limma_{result}"]
    derived = {
        "constant": np.where(np.arange(60) == 2, 7, inputs["X"]),
        "log_cpm": LogCPM().fit_transform(inputs["counts"]),
    }
    Z = (
        pd.get_dummies(pd.DataFrame({name: inputs[name] for name in covariates}))
        if covariates
        else None
    )
    fit = ModeratedTSelector(trend=trend).fit(
        (inputs | derived)[matrix], inputs[label], covariates=Z
    )
    assert fit.prior_degrees_ == pytest.approx(float(expected["df_prior"]), rel=1e-6)
    assert fit.pvalues_ == pytest.approx(expected["p"], rel=1e-6)
    assert fit.qvalues_ == pytest.approx(expected["q"], rel=1e-6)


def test_groups_that_hold_both_classes_give_the_paired_test():
    rng, y, groups = np.random.default_rng(0), np.arange(16) % 2, np.arange(16) // 2
    X = rng.normal(size=(16, 40)) + 5 * rng.normal(size=(8, 40))[groups]
    alone = ModeratedTSelector().fit(X[:, :1], y, groups).pvalues_
    assert alone[0] == pytest.approx(stats.ttest_rel(X[::2, 0], X[1::2, 0]).pvalue)
    by_covariates = ModeratedTSelector().fit(X, y, covariates=np.eye(8)[groups]).pvalues_
    assert ModeratedTSelector().fit(X, y, groups).pvalues_ == pytest.approx(by_covariates)


def test_copies_of_a_sample_are_no_evidence():
    X, y, rows = (
        np.random.default_rng(1).normal(size=(12, 40)),
        np.arange(12) % 2,
        np.arange(36) % 12,
    )
    once = ModeratedTSelector().fit(X, y).pvalues_
    assert ModeratedTSelector().fit(X[rows], y[rows], rows).pvalues_ == pytest.approx(once)


def test_noise_under_an_unbalanced_batch_gives_uniform_p_values():
    rng, y = np.random.default_rng(2), np.arange(30) < 15
    batch = np.roll(y, 3)
    X = rng.normal(size=(30, 2000)) * rng.lognormal(0, 0.5, 2000) + np.outer(
        batch, rng.normal(size=2000)
    )
    assert (
        stats.kstest(ModeratedTSelector().fit(X, y, covariates=batch).pvalues_, "uniform").pvalue
        > 0.01
    )
    assert np.mean(ModeratedTSelector().fit(X, y).pvalues_ < 0.05) > 0.2


@pytest.mark.parametrize(
    ("covariates", "message"),
    [
        ([0, 0, 0, 1, 1, 1], "batch"),
        ([*"ababab"], "get_dummies"),
        ([1, 2], r"\(2, 1\).*6"),
        (np.eye(6)[:, 1:5], r"\b6\b.*covariates"),
    ],
)
def test_covariates_that_cannot_serve_are_refused(covariates, message):
    with pytest.raises(InputError, match=message):
        ModeratedTSelector().fit(np.eye(6), [0, 0, 0, 1, 1, 1], covariates=covariates)


def test_copies_of_a_single_pair_are_ranked_by_their_difference():
    X = np.array([[1.0, 5, 2], [2, 1, 4]] * 2)
    with pytest.warns(UserWarning, match="groups"):
        fit = ModeratedTSelector(1).fit(X, [0, 1, 0, 1], groups=[7] * 4)
    assert fit.ranking_.tolist() == [3, 1, 2]
    assert fit.pvalues_.tolist() == [1, 1, 1]


def test_only_constant_features_are_called_constant(recwarn):
    y = np.arange(40) % 2
    X = np.random.default_rng(0).normal(size=(40, 50))
    X[:, 0], X[:, 1] = y, 7.1 + 0.3 * y
    assert set(ModeratedTSelector(2).fit(X, y).get_support(indices=True)) == {0, 1}
    assert not recwarn

    X[:, 2] = 7.1
    with pytest.warns(UserWarning, match="preprocess.min_count"):
        ModeratedTSelector(2).fit(X, y)
