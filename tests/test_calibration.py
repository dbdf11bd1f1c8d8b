"""The calibration matrix covers what is registered, can fail, and passes on a small slice."""

import importlib
import shutil
from itertools import combinations, product
from pathlib import Path

import pandas as pd
import pytest

import simbench.preprocessing
from simbench.analysis import signature


@pytest.fixture
def matrix(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1])
    return importlib.import_module("benchmarks.calibration")


def test_a_new_selector_or_step_meets_every_level_by_being_registered(
    matrix, monkeypatch, tmp_path
):
    folder = shutil.copytree(matrix.SELECTOR_FOLDER, tmp_path / "selectors")
    (folder / "new.yaml").write_text("_target_: simbench.selectors.PearsonSelector")
    monkeypatch.setattr(matrix, "SELECTOR_FOLDER", folder)
    steps = simbench.preprocessing
    monkeypatch.setattr(steps, "NewStep", steps.QuantileNormalizer, raising=False)
    monkeypatch.setattr(steps, "__all__", ["NewStep"])
    levels = matrix.all_levels()
    assert "new" in levels["selector"]
    assert "NewStep" in levels["step"]

    levels |= {"selector": ["new", "bh"], "adjust": ["no"], "law": ["normal", "counts"]}
    plan = matrix.make_plan(levels)
    rows = [(*setting, name) for setting, names in plan.items() for name in names]
    table = pd.DataFrame(rows, columns=matrix.FACTORS)
    for one, other in combinations(matrix.FACTORS, 2):
        met = set(zip(table[one], table[other], strict=True))
        assert met == set(product(levels[one], levels[other]))


def test_a_rate_is_judged_for_its_number_of_tests_and_a_dataset_counts_once(matrix):
    def flagged(n_failing, selectors):
        observed = pd.DataFrame(
            {"study": str(law), "dataset": str(trial), "law": law, "selector": name}
            | {"check": "signature", "failed": law == 0 and trial < n_failing}
            for law, trial, name in product(range(30), range(20), selectors)
        )
        return matrix.flagged(matrix.binomial_tests(observed, [("law",)]), 0.05)["where"].tolist()

    assert flagged(4, "abcde") == []  # Alone it would have p = 0.016.
    assert flagged(7, "a") == ["law=0"]


@pytest.mark.slow
def test_a_slice_passes(matrix):
    plan = {
        ("two classes", "pairs and cases", "normal", "KeepBest", "no"): ["bh_moderated_t"],
        ("survival", "balanced batches", "mostly zeros", "none", "yes"): ["bh", "plugin"],
        ("skewed response", "test cohort", "skewed", "log", "no"): ["ensemble"],
    }
    plan = {matrix.Setting(*levels, "wide", "bootstrap"): names for levels, names in plan.items()}
    observed, faults = matrix.calibrate(plan, trials=4, seed=0)
    assert faults.empty
    assert not observed["refused"].any()
    assert set(observed["check"]) == set(matrix.RATES)


@pytest.mark.slow
def test_it_flags_a_signature_from_behind_a_step_that_sees_the_outcome(matrix, monkeypatch):
    monkeypatch.setattr(signature, "unsupervised", lambda settings, train: settings)
    levels = "continuous", "independent", "normal", "ProtectOutcome", "no", "wide", "subsample"
    observed = matrix.observe({matrix.Setting(*levels): ["anova"]}, noise=4, signal=0, seed=0)
    faults = matrix.flagged(matrix.binomial_tests(observed, [()]), matrix.ALPHA)
    assert faults["check"].tolist() == ["signature"]
