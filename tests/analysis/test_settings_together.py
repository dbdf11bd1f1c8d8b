"""Floors, signatures, promises and intervals in whole studies, where settings meet."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from simbench import Dataset, SimbenchWarning
from simbench.analysis.most_stable import find_signatures
from simbench.analysis.results import tables_of
from simbench.analysis.signature import UNCHECKED, univariate_tests
from simbench.outcomes import is_partly_paired
from simbench.report.sections.signature import signature_section
from simbench.resampling import Resampling, label_shuffler
from simbench.stats.intervals import excess_kurtosis, r2_interval, rmse_interval

SCREEN = "preprocess.steps=[{_target_:sklearn.feature_selection.SelectKBest,k:15}]"


@pytest.fixture
def saved(tmp_path):
    """Save a table, and return the start of a small command on it."""

    def save(X, y, **columns):
        table = pd.DataFrame(X).add_prefix("g").assign(y=y, **columns)
        table.to_csv(path := tmp_path / "table.csv", index=False, float_format="%.5g")
        return (
            f"data=file data.path={path} data.label=y k=3 k_curve=[] complexity=[] "
            "resampling.n=6 shuffles.resamples=4"
        )

    return save


def tumours_with_some_normals():
    patients = np.append(np.arange(20) // 2, 10 + np.arange(30))
    return np.append(np.arange(20) % 2, np.ones(30, dtype=int)), patients


@pytest.mark.parametrize(
    ("y", "groups", "expected"),
    [
        ("aabb", "ppqq", False),
        ("abab", "ppqq", False),
        ("ababab", "ppqqqq", False),
        ("abab", "ppqr", True),
        ("abac", "ppqq", True),
        ("aababb", "pppqqq", True),
    ],
)
def test_which_designs_are_partly_paired(y, groups, expected):
    assert is_partly_paired(np.array([*y]), np.array([*groups])) == expected


@given(st.lists(st.tuples(*[st.integers(0, top) for top in (2, 6, 1)]), min_size=2, max_size=30))
def test_a_shuffle_keeps_every_class_and_the_groups_with_one_label(rows):
    y, groups, batch = np.array(rows).T
    shuffled = label_shuffler(y, groups, batch)(np.random.default_rng(0))
    assert set(shuffled) == set(y)
    for group in set(groups):
        assert np.ptp(y[groups == group]) or not np.ptp(shuffled[groups == group])


def test_shuffles_forget_the_labels_even_if_only_pairs_have_a_normal():
    y, patients = tumours_with_some_normals()
    shuffle, rng = label_shuffler(y, patients), np.random.default_rng(0)
    assert np.mean([np.corrcoef(y, shuffle(rng))[0, 1] for _ in range(300)]) == pytest.approx(
        0, abs=0.04
    )


def test_only_disjoint_halves_round_a_shuffles_resamples_up():
    counts = [Resampling(name).scheme.shortened(5).count for name in ("bootstrap", "disjoint")]
    assert counts == [5, 6]


def test_a_partly_paired_signal_is_found_above_floors_at_chance(saved, results):
    rng, (y, patients) = np.random.default_rng(1), tumours_with_some_normals()
    X = rng.normal(size=(50, 40)) + rng.normal(size=(50, 40))[patients]
    X[:, :3] += 4 * y[:, None]
    line = saved(X, np.array(["normal", "tumour"])[y], patient=patients)
    found = results(f"{line} data.group=patient selectors=[moderated_t,anova]")
    members = found.signature.query("in_signature").groupby("selector")["feature"].agg(set)
    assert members.tolist() == [{"g0", "g1", "g2"}] * 2
    assert found.summary["accuracy_floor"].tolist() == pytest.approx([0.5, 0.5], abs=0.1)
    moderated, anova = tables_of(found).study.cells
    assert moderated.corrections == ("shuffles across groups", "test across groups")
    assert anova.corrections == ("shuffles across groups",)


def test_a_step_that_sees_the_labels_makes_no_discoveries(saved, results):
    X, y = np.random.default_rng(2).normal(size=(40, 400)), np.arange(40) % 2
    X[:, 7] += 3 * y
    line = f"{saved(X, y)} selectors=bh shuffles.n=0 classifier=none selectors.bh.q=0.01"
    found = results(f"{line} '{SCREEN}'")
    assert found.signature.query("q_value <= 0.05")["feature"].tolist() == ["g7"]
    assert set(found.runs["natural_subset"]) == {'["g7"]'}


def test_a_step_that_is_blind_stays_in_the_tests(saved, results):
    X, y = np.random.default_rng(3).lognormal(size=(30, 12)), np.arange(30) % 2
    line = f"{saved(X, y)} selectors=anova shuffles.n=0 classifier=none"
    step = "preprocess.steps=[{_target_:sklearn.preprocessing.FunctionTransformer},"
    step += "{_target_:simbench.preprocessing.CLR}]"
    stepped, normalised = (
        results(f"{line} '{each}'").signature.set_index("feature")["effect"].to_dict()
        for each in (step, "preprocess.normalize=clr")
    )
    assert stepped == pytest.approx(normalised)


def test_a_study_tells_bh_of_the_adjustment_or_warns_of_the_batch(saved, results):
    X, rows = np.random.default_rng(4).normal(size=(20, 500)), np.arange(20)
    line = saved(X, rows % 2, plate=[f"p{row // 2}" for row in rows])
    line = line.replace("resampling.n=6", "resampling=none") + " selectors=bh data.batch=plate"
    adjusted = results(f"{line} preprocess.adjust=true")
    assert adjusted.runs["natural_size"].tolist() == [0]
    assert "spent degrees" in tables_of(adjusted).study.cells[0].corrections
    assert "preprocess.adjust" in results(line).runs["message"][0]


def test_two_samples_against_twelve_seldom_pass_on_skewed_noise():
    rng, y, names = np.random.default_rng(5), np.arange(14) < 2, tuple(map(str, range(200)))
    tests = [univariate_tests(Dataset(rng.lognormal(size=(14, 200)), y, names)) for _ in range(20)]
    assert sum(each["q_value"].min() <= 0.05 for each in tests) <= 3


def test_a_signature_that_shuffles_cannot_check_says_so(saved, results):
    X, y = np.random.default_rng(6).normal(size=(6, 40)), np.arange(6) % 2
    X[:, 0] += 12 * y
    found = results(f"{saved(X, y)} selectors=moderated_t shuffles.n=0 classifier=none")
    with pytest.warns(SimbenchWarning, match="table.csv"):
        section = signature_section(find_signatures(tables_of(found)))
    assert any("g0" in each.text and UNCHECKED in each.text for each in section.findings)


@pytest.mark.parametrize("n", [40, 200])
@pytest.mark.parametrize("correlation", [0.5, 0.9])
def test_intervals_cover_on_a_log_normal_outcome(n, correlation):
    rng = np.random.default_rng(7)
    x, noise = rng.normal(size=(2, 500, 2 * n))
    y = np.exp(correlation * x + np.sqrt(1 - correlation**2) * noise)
    errors = y - np.exp(correlation * x + (1 - correlation**2) / 2)
    mse = np.e**2 - np.exp(1 + correlation**2)  # The law's own moments.
    seen = (errors[:, :n] ** 2).mean(axis=1)
    r2, excess = 1 - seen / y[:, :n].var(axis=1), np.array([excess_kurtosis(each) for each in y])
    for (low, high), truth in (
        (r2_interval(n, r2, excess), 1 - mse / (np.e**2 - np.e)),
        (rmse_interval(n, np.sqrt(seen), r2, excess), np.sqrt(mse)),
    ):
        assert np.mean((low <= truth) & (truth <= high)) > 0.9


def test_a_study_widens_the_interval_by_its_outcomes_kurtosis(saved, results):
    X = np.random.default_rng(8).normal(size=(80, 5))
    y = np.exp(X[:, 0] + X[:, 4] / 2)
    found = results(f"{saved(X, y)} data.outcome=continuous selectors=pearson shuffles.n=0")
    row = found.summary.iloc[0]
    n_tested = 80 * (1 - (1 - 1 / np.e) ** 6)  # The rows that one of six bootstraps leaves out.
    expected = r2_interval(n_tested, row["r2"], excess_kurtosis(y))
    assert [row["r2_low"], row["r2_high"]] == pytest.approx(expected, rel=1e-3)
    assert row["r2_low"] < r2_interval(n_tested, row["r2"])[0]
    assert "outcome_kurtosis" not in [*found.summary, *found.datasets]
