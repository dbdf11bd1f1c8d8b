"""Each check on the values names its fault, is quiet without it, and offers a cure that works."""

import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import f_oneway, fisher_exact

import simbench
from simbench.analysis.caveats import below_chance, file_caveats
from simbench.analysis.results import tables_of
from simbench.data import Dataset, checks, read_dataset
from simbench.data.checks import bends_over, check_values
from simbench.outcomes import CONTINUOUS, SURVIVAL
from simbench.outcomes.survival import survival_array
from simbench.preprocessing.steps import Preprocessing
from simbench.selectors import AnovaSelector, CoxModel, CoxSelector

Y = np.arange(48) % 2
QUICK = "experiment=file data.label=status selectors=anova k=3 resampling.n=8 shuffles.n=0"
QUICK += " complexity=[] k_curve=[]"


def noise(n=48, p=40, seed=0):
    return np.random.default_rng(seed).normal(size=(n, p))


def counts(depths=1.0, p=150):
    rng = np.random.default_rng(1)
    means = rng.lognormal(1, 1.6, p) * np.reshape(depths, (-1, 1)) * rng.gamma(8, 1 / 8, (48, p))
    return rng.poisson(means).astype(float)


def dataset(X, y=Y, **more):
    features = tuple(f"g{column}" for column in range(X.shape[1]))
    return Dataset(X, y, features, sample_names=tuple(f"s{row}" for row in range(len(X))), **more)


def found(data, **steps):
    return {each.check: each.left_out for each in check_values(data, [Preprocessing(**steps)])}


@pytest.fixture
def save(tmp_path):
    def save(X, y=Y, name="t.csv", **columns):
        table = pd.DataFrame(X).add_prefix("g").assign(status=np.where(y, "ill", "well"), **columns)
        table.rename(index=lambda row: f"{name[0]}{row}x").to_csv(tmp_path / name, index_label="id")
        return tmp_path / name

    return save


@pytest.fixture
def before_and_after(results):
    """Run a file, and again with the setting that its warning ends in, which must silence it."""

    def run(path, more=""):
        line = f"{QUICK} data.path={path} {more}"
        before = results(line)
        (warning,) = [text for text in file_caveats(tables_of(before)) if "To do so: " in text]
        after = results(f"{line} {warning.partition('To do so: ')[2]}")
        assert not any("To do so: " in text for text in file_caveats(tables_of(after)))
        return before, after

    return run


def signature(run):
    return set(run.signature["feature"][run.signature["in_signature"]])


def accuracy(run):
    return run.summary["accuracy"].iloc[0]


def test_copied_rows_and_their_cure(save, before_and_after):
    rows = np.arange(64) % 16
    before, after = before_and_after(save(noise(16, 300)[rows], rows % 2))
    assert signature(before)
    assert not signature(after)
    assert after.summary["n_rows"].iloc[0] == 16


def test_copies_count_with_gaps_or_other_labels_but_not_within_a_group():
    X = noise()
    X[3, :2] = np.nan, 0.0
    X[10] = X[3]
    X[10, 1] = -0.0
    assert found(dataset(X)) == {"copied rows": ("s10",)}
    assert not found(dataset(X, groups=np.where(np.arange(48) == 10, 3, np.arange(48))))


def test_rows_that_coincide_by_nature_are_no_copies():
    bits = (noise(2000, 12) + noise(2000, 1, seed=1) > 0).astype(float)
    assert not found(dataset(bits, np.arange(2000) % 2))


def test_a_name_that_other_rows_share_is_not_offered():
    X = noise()
    X[1] = X[0]
    names = ("s0", *(f"s{row}" for row in range(47)))
    assert found(replace(dataset(X), sample_names=names)) == {"copied rows": ()}


@pytest.mark.parametrize("spoil", [lambda x: 0 * x, lambda x: x // 150, lambda x: x * np.nan])
def test_an_empty_sample(spoil):
    X = counts(5)
    X[7] = spoil(X[7])
    assert found(dataset(X)) == {"empty sample": ("s7",)}


@pytest.mark.parametrize("spoil", [np.exp2, lambda x: x / 10, lambda x: x[::-1]])
def test_an_outlying_sample(spoil):
    X = 0.3 * noise() + np.linspace(3, 14, 40)
    X[7] = spoil(X[7])
    assert found(dataset(X)) == {"outlying sample": ("s7",)}


def test_a_small_class_apart_is_not_outlying():
    y = (np.arange(48) < 3).astype(int)
    assert "outlying sample" not in found(dataset(noise() + 9 * y[:, None], y))


def test_leaving_out_an_outlying_sample_brings_the_marker_back(save, before_and_after):
    X = noise() + 8
    X[:, 4] += 2 * Y
    X[6] = 2 ** X[6]
    assert [signature(run) for run in before_and_after(save(X))] == [set(), {"g4"}]


@pytest.mark.parametrize(
    "leak",
    [
        7.0 - 2 * Y,
        np.where(np.arange(48) == 5, 1 - Y, Y),
        np.where(np.arange(48) < 9, np.nan, Y),
        Y + 0.02 * noise(seed=4)[:, 0],
    ],
)
def test_a_feature_that_is_the_label(leak):
    X = noise()
    X[:, 3], X[:, 4] = leak, X[:, 4] + 8 * Y  # The second is only a very strong marker.
    assert found(dataset(X)) == {"outcome as feature": ("g3",)}


def test_a_flag_or_a_code_of_several_classes():
    X, y = noise(), np.arange(48) % 3
    X[:, 0], X[:, 1] = y == 2, np.array([5, 1, 3])[y]
    assert found(dataset(X, y)) == {"outcome as feature": ("g0", "g1")}


def test_a_response_in_other_forms():
    X, y = noise(), noise(seed=2)[:, 0]
    X[:, :4] = np.column_stack([np.exp(-3 * y), y > 0.2, y + 0.03 * X[:, 2], y + 0.5 * X[:, 3]])
    assert found(dataset(X, y, outcome=CONTINUOUS)) == {"outcome as feature": ("g0", "g1", "g2")}


def test_other_endpoints_are_named_and_a_strong_risk_factor_is_not():
    rng, X = np.random.default_rng(3), noise(200)
    X[:, 0] = X[:, 0] > 0
    death, end = rng.exponential(4 ** -X[:, 0]), rng.exponential(0.7, 200)
    time, event = np.minimum(death, end), death < end
    relapse = rng.exponential(1, 200)
    X[:, 1] = event & (rng.random(200) < 0.7)
    X[:, 2], X[:, 3] = event | (relapse < time), np.minimum(time, relapse)
    X[:, 4] = time / 30.44
    data = dataset(X, survival_array(event, time), outcome=SURVIVAL)
    assert found(data) == {"outcome as feature": ("g1", "g2", "g3", "g4")}


def test_leaving_out_a_leak_keeps_what_was_ignored(save, before_and_after):
    before, after = before_and_after(save(noise(), dx=Y), "data.ignore=g1")
    assert accuracy(before) > 0.9 > 0.65 > accuracy(after)
    assert after.datasets["n_columns"].iloc[0] == 39


def test_depth_that_follows_the_class_and_its_cure(save, before_and_after):
    X = counts(1 + 4 * Y)
    X[:, 9] = np.random.default_rng(0).poisson(15 * (1 + 4 * Y) * (1 + 2 * Y))
    before, after = before_and_after(save(X), "preprocess.normalize=clr")
    assert signature(before) > {"g9"} == signature(after)


def test_depth_is_named_for_any_outcome_and_only_if_it_follows_it():
    score = noise()[:, 0]
    assert "depth" in found(dataset(counts(np.exp(score)), score, outcome=CONTINUOUS))
    assert not found(dataset(counts(np.exp(0.7 * score))))


@pytest.mark.parametrize("more", ["", "preprocess.log=true"])
def test_gaps_that_follow_the_class_and_their_cure(save, before_and_after, more):
    X = 1000 * np.exp(0.7 * noise())
    X[(Y == 0) & (np.arange(48) > 4), :3] = np.nan
    X[:, 3:][noise(seed=5)[:, 3:] > 1.5] = np.nan
    assert "3 features: 'g0', 'g1', 'g2'" in check_values(dataset(X))[0].text
    before, after = before_and_after(save(X), more)
    assert (signature(before), signature(after)) == (set(), {"g0", "g1", "g2"})


def test_gaps_that_are_spread_over_one_class():
    X = np.where(noise(seed=1) > 1.8 - 0.7 * Y[:, None], np.nan, noise())
    assert list(found(dataset(X))) == ["missing values"]


@pytest.mark.parametrize(
    "change", [np.exp2, np.log, lambda x: 10 * x, lambda x: x - x.mean(axis=0)]
)
def test_a_cohort_on_another_scale(change):
    X, held_out = noise() + np.linspace(6, 12, 40), np.arange(48) >= 30
    assert not found(dataset(X, held_out=held_out))
    X[held_out] = change(X[held_out])
    assert list(found(dataset(X, held_out=held_out))) == ["cohort's scale"]


def test_quantile_normalisation_mends_an_unlogged_cohort(save, before_and_after):
    first, second = (noise(p=100, seed=seed) + np.linspace(6, 12, 100) for seed in (0, 1))
    for X in (first, second):
        X[:, 40:43] += 2 * Y[:, None]
    test = save(2**second, name="u.csv")
    before, after = before_and_after(save(first), f"data.test_path={test}")
    assert accuracy(before) < 0.6 < 0.85 < accuracy(after)


@pytest.mark.parametrize("steps", [{"log": True}, {"normalize": "tmm"}, {"normalize": "clr"}])
def test_logged_values_are_named_only_if_they_would_be_logged_again(steps):
    raw = counts(20)
    logged = dataset(np.column_stack([np.log2(1 + raw), 60 + 9 * noise()[:, 0]]))  # And age.
    assert list(found(logged, **steps)) == ["logged twice"]
    assert not found(logged, normalize="quantile")
    for amounts in (raw, raw / raw.sum(axis=1, keepdims=True), 30 * raw / raw.max()):
        assert not found(dataset(amounts), **steps)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_screened_table_but_not_a_strong_signal(n_classes):
    X, y = noise(p=8000), np.arange(48) % n_classes
    best = np.argsort(f_oneway(*(X[y == level] for level in range(n_classes))).pvalue)[:300]
    assert list(found(dataset(X[:, best], y))) == ["screened table"]
    assert not found(dataset(X, y))
    effects = 3 * noise(n_classes, 300, seed=1)
    assert "screened table" not in found(dataset(X[:, :300] + effects[y], y))


def test_the_whole_table_gives_the_honest_accuracy(save, results):
    X = noise(p=1000, seed=1)
    best = np.argsort(f_oneway(X[Y == 0], X[Y == 1]).pvalue)[:30]
    runs = [results(f"{QUICK} data.path={save(each)} k=30") for each in (X[:, best], X)]
    assert accuracy(runs[0]) > accuracy(runs[1]) + 0.15
    assert [len(list(file_caveats(tables_of(run)))) for run in runs] == [1, 0]


def test_a_model_far_below_chance(save, results):
    first, second = (noise(seed=seed) + 2 * Y[:, None] * (np.arange(40) < 3) for seed in (0, 1))
    for labels, n_warnings in ((1 - Y, 1), (Y, 0)):
        test = save(second, labels, "u.csv")
        run = results(f"{QUICK} data.path={save(first)} data.test_path={test}")
        assert len(list(below_chance(tables_of(run).scores))) == n_warnings


def test_pairs_that_are_not_declared_give_a_model_below_chance(save, results):
    X = noise(24, 200).repeat(2, axis=0) + 0.1 * noise(p=200, seed=1)
    line = f"{QUICK} data.path={save(X, patient=[f'p{row // 2}' for row in range(48)])} k=100"
    runs = [results(f"{line} {more}") for more in ("", "data.group=patient")]
    assert [len(list(below_chance(tables_of(run).scores))) for run in runs] == [1, 0]


class PredictsTimes(CoxModel):
    def predict(self, X):
        return -super().predict(X)


def test_a_model_that_predicts_times_is_far_below_chance():
    X = noise(80, 5)
    y = survival_array(True, np.random.default_rng(1).exponential(np.exp(2 * X[:, 0])))
    with pytest.warns(simbench.SimbenchWarning, match="c_index"):
        simbench.assess(
            CoxSelector(), X, y, classifier=PredictsTimes(), n_resamples=4, n_shuffles=0
        )


def test_every_way_in_gets_the_checks(save, cli):
    X = noise()
    X[5] = X[2]
    with pytest.warns(simbench.SimbenchWarning, match="t5x"):
        assert "t5x" in read_dataset(save(X), "status").notes[-1]
    assert "data.ignore=[t5x]" in cli(f"inspect {save(X)} data.label=status complexity=[]")[1]
    frame = pd.DataFrame(X, index=[f"p{row}" for row in range(48)])
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        simbench.assess(AnovaSelector(), frame, Y, k=2, n_resamples=2, n_shuffles=0)
        line = "selectors=anova resampling.n=2 shuffles.n=0 complexity=[] workers=0 report=false"
        simbench.run(line, data=dataset(X))
    assert sum("'p2' = 'p5'" in str(each.message) for each in caught) == 1
    assert sum("'sample 3' = 'sample 6'" in str(each.message) for each in caught) == 1


def test_only_features_that_bend_over_a_covariate_are_marked():
    codes, X = np.arange(48) % 4 + 1.0, noise()
    X[:, 0] += 5 * (codes == 2)
    X[:, 1] += 5 * codes
    X[3, 2] = 1e4
    assert np.flatnonzero(bends_over(X, codes)).tolist() == [0]


def test_the_exact_test_bounds_fishers():
    marks = noise(p=1)[:, 0] + 2 * Y > 1
    p, tables = checks._crossed(marks[:, None], np.ones((48, 1), bool), Y[:, None] == 1)
    assert p[0, 0] == pytest.approx(2 * fisher_exact(tables[0, 0].reshape(2, 2), "greater").pvalue)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.integers(4, 40), st.integers(1, 30), st.integers(0, 99), st.sampled_from([0, 0.3, 0.95]))
def test_no_table_breaks_a_check_and_blocks_change_nothing(n, p, seed, share_missing):
    rng = np.random.default_rng(seed)
    X = rng.poisson(rng.lognormal(0, 3, p), (n, p)) / rng.choice([1, 7])
    X[rng.random(X.shape) < share_missing] = np.nan
    data = dataset(X, np.arange(n) % 2, held_out=np.arange(n) > 0.7 * n)
    if seed % 2:
        data = replace(data, y=survival_array(data.y, rng.integers(1, 9, n)), outcome=SURVIVAL)
    with warnings.catch_warnings(action="error"), pytest.MonkeyPatch.context() as patch:
        whole = found(data, log=True)
        patch.setattr(checks, "BLOCK_CELLS", 3 * n)
        assert found(data, log=True) == whole
