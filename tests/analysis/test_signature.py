import numpy as np
import pandas as pd
import pytest
from scipy import stats

from simbench import Dataset
from simbench.analysis.most_stable import find_signatures
from simbench.analysis.results import tables_of
from simbench.analysis.signature import univariate_tests
from simbench.report.assembly import build_report

NAMES = tuple(f"g{j}" for j in range(60))


def null_data(kind, rng):
    y, groups, batch = np.arange(24) < 6, None, None
    X = rng.normal(size=(24, 60)) + 2 * rng.normal(size=(24, 3)).repeat(20, axis=1)
    if kind == "zeros and tails":
        X = np.exp(X / 2) * (rng.random(X.shape) < 0.15)
    if kind == "unbalanced batch":
        batch = np.roll(np.arange(24) < 10, 2)
        X += 3 * np.outer(batch, rng.normal(size=60))
    if kind == "patients":
        X, y, groups = (
            X.repeat(2, axis=0) + rng.normal(0, 0.1, (48, 60)),
            y.repeat(2),
            np.arange(48) // 2,
        )
    return Dataset(X, y, NAMES, groups=groups, batch=batch)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["correlated", "zeros and tails", "unbalanced batch", "patients"])
def test_without_a_signal_no_feature_passes_more_often_than_the_level(kind):
    rng = np.random.default_rng(0)
    n_false = sum(univariate_tests(null_data(kind, rng))["q_value"].min() <= 0.1 for _ in range(30))
    assert n_false <= stats.binom.ppf(0.99, 30, 0.1)


def test_the_effect_is_cohens_d_towards_the_higher_class():
    X, y = np.random.default_rng(1).normal(size=(40, 60)), np.array(["b", "a"] * 20)
    X[y == "a", 0] += 2
    X[y == "b", 1] += 2
    found = univariate_tests(Dataset(X, y, NAMES))
    t = stats.ttest_ind(X[y == "a"], X[y == "b"]).statistic
    assert found["effect"].to_numpy() == pytest.approx(np.abs(t) * np.sqrt(2 / 20))
    assert found["direction"][:2].tolist() == ["higher in a", "higher in b"]
    assert found.index[found["q_value"] <= 0.05].tolist() == ["g0", "g1"]


def test_the_signature_is_the_features_that_differ_and_follows_its_rule(results, expression_file):
    line = f"data=file data.path={expression_file} selectors=[anova,variance] resampling.n=20"
    found = results(f"{line} classifier=none shuffles.n=19 shuffles.resamples=4")
    assert set(found.signature.query("in_signature")["feature"]) == {"gene0", "gene1", "gene2"}
    assert set(found.signature.query("in_signature")["selector"]) == {"anova"}
    assert found.summary["nogueira_p"][0] == 1 / 20
    nulls = found.signature.query("selector == 'anova'").sort_values("frequency")["null_frequency"]
    assert 0.5 < nulls.max() <= 1
    assert (
        not results(f"{line} shuffles.n=0 signature.error_rate=0.0001")
        .signature["in_signature"]
        .any()
    )


def test_shuffled_labels_give_no_signature(results, expression_file):
    table = pd.read_csv(expression_file)
    table.assign(status=["ill", "well"] * 20).to_csv(expression_file, index=False)
    found = results(f"experiment=file data.path={expression_file} selectors=anova resampling.n=20")
    assert found.signature["frequency"].max() >= 0.5
    assert not found.signature["in_signature"].any()
    (case,) = find_signatures(tables_of(found)).cases
    assert (case.signature, case.first_features) == ([], None)
    assert not any("gene" in finding for finding in build_report(found).findings)
