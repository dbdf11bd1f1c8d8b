"""A merge equals the one command that runs the same work, and a rerun equals the first run."""

import shlex
from contextlib import chdir

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from simbench.analysis.results import tables_of
from simbench.analysis.study_tables import PUBLIC_TABLES
from simbench.api.running import load_results
from simbench.cli.main import main

COMMON = "workers=0 report=false complexity=[] k=3 selectors=relieff classifier=knn replicates=2"
SIZE = "data.n_samples=30 data.n_features=12 data.n_relevant=3"
FILE = "experiment=file data.path=../x.csv data.label=status shuffles.n=1 shuffles.resamples=2"
#: Kinds of study, each with the settings that only it can vary, and two levels of each.
STUDIES = {
    f"data=two_classes {SIZE}": {"data.shift": (0.2, 1), "data": ("two_classes", "counts")},
    f"data=blobs_medium {SIZE}": {"data.sigma": (4, 2), "data.reference.sigma": (0.4, 9)},
    f"data=linear {SIZE} data.outcome=classes": {"data.snr": (2, 0.5), "data.n_features": (12, 9)},
    f"{FILE} replicates=1": {
        "data.path": ("../x.csv", "../other/x.csv"),
        "shuffles.n": (1, 2),
    },
}
SHARED_AXES = {
    "first_replicate": (0, 2),
    "seed": (0, 1),
    "k": (2, 4),
    "selectors": ("anova", "random"),
    "selectors.relieff.n_neighbors": (10, 2),
    "classifier": ("none", "knn"),
    "classifier.n_neighbors": (3, 1),
    "data.scale": ("raw", "standard"),
    "perturb.label_noise": (0, 0.2),
    "preprocess.prefilter": ("null", 8),
    "resampling.n": (2, 4),
    "resampling": ("bootstrap", "subsample"),
}
SAMPLED = (
    "data=linear data.outcome=classes data.n_relevant=3 data.n_samples=30 replicates=1 design.n=4 "
    "data.snr=interval(1,4) data.n_features=int(interval(3,9)) data.correlation=[0,0.5]"
)
#: One command deals the other settings among the points, and a merge refuses them.
SAMPLED_AXES = ["first_replicate", "seed", "k", "selectors", "selectors.relieff.n_neighbors"]
PRECISE = f"data=two_classes {SIZE} selectors=anova classifier=none precision=0.15 replicates=25"
SCHEMES = ["bootstrap", "disjoint", "kfold"]


@st.composite
def split_studies(draw):
    """Return a command, a setting, and the two values by which it is split."""
    study, scheme = draw(st.sampled_from([*STUDIES, SAMPLED])), draw(st.sampled_from(SCHEMES))
    axes = STUDIES.get(study, {}) | SHARED_AXES
    key = draw(st.sampled_from(SAMPLED_AXES if study == SAMPLED else list(axes)))
    return f"{study} resampling={scheme} resampling.n=2", key, draw(st.permutations(axes[key]))


@pytest.fixture(scope="module")
def new_folder(tmp_path_factory):
    """Make folders beside two different tables of one name."""
    root = tmp_path_factory.getbasetemp()
    (root / "other").mkdir()
    for seed, name in enumerate(["x.csv", "other/x.csv"]):
        table = pd.DataFrame(np.random.default_rng(seed).normal(size=(24, 10))).add_prefix("g")
        table.assign(status=np.repeat(["ill", "well"], 12)).to_csv(root / name, index=False)
    return lambda: tmp_path_factory.mktemp("split")


def run(line):
    assert main(shlex.split(line)) == 0


def assert_same_study(first, second):
    one, other = (tables_of(load_results(folder)) for folder in (first, second))
    assert one.study.sampling == other.study.sampling
    assert sorted(one.design.factors) == sorted(other.design.factors)
    for name in PUBLIC_TABLES:
        tables = (
            getattr(each, name).drop(columns="seconds", errors="ignore") for each in (one, other)
        )
        pd.testing.assert_frame_equal(*tables, check_like=True)


@settings(max_examples=3)
@given(split_studies(), st.sampled_from(["both", "merged"]))
@example((f"{FILE} replicates=1 resampling.n=2", "shuffles.n", [1, 2]), "merged")
@example((SAMPLED, "seed", [1, 0]), "merged")
@example((PRECISE, "data.shift", [0.5, 3]), "merged")
@example((SAMPLED, "k", [2, 6]), "both")
@example((f"data=two_classes {SIZE}", "classifier", ["none", "knn"]), "merged")
def test_a_merge_equals_the_one_command_and_a_rerun_equals_both(new_folder, case, repeated):
    study, key, values = case
    line = " ".join(word for word in f"{COMMON} {study}".split() if not word.startswith(f"{key}="))
    with chdir(new_folder()):
        for folder, value in zip("ab", values, strict=True):
            run(f"{line} {key}={value} output={folder}")
        run(f"-m {line} {key}={values[0]},{values[1]} output=both")
        run("merge a b output=merged report=false")
        assert_same_study("merged", "both")
        run(f"rerun {repeated} output=again workers=0")
        assert_same_study("again", repeated)


def test_a_design_merged_with_more_of_its_points_equals_the_larger(new_folder):
    with chdir(new_folder()):
        for n in (3, 6):
            run(f"{COMMON} {SAMPLED} classifier=none design=sobol design.n={n} output=n{n}")
        run("merge n3 n6 output=merged report=false")
        run("rerun merged output=again workers=0")
        assert_same_study("merged", "n6")
        assert_same_study("again", "n6")


def test_designs_that_make_no_one_design_are_refused(new_folder, capsys):
    causes = {
        "data.snr=interval(1,5)": "snr",
        "design=random": "design=random",
        "design.n=5": "design.n=5",
        "data.n_samples=40": "seed",
        "data.snr=2 data.n_features=9 design=grid": "grid",
    }
    line = f"{COMMON} {SAMPLED} classifier=none design=lhs"
    with chdir(new_folder()):
        run(f"{line} output=a")
        for words, cause in causes.items():
            base = line.replace("design.n=4", "") if "grid" in words else line
            run(f"{base} {words} output=b")
            capsys.readouterr()
            assert main(["merge", "a", "b", "output=c"]) == 2
            assert cause in capsys.readouterr().err


def test_selectors_that_stopped_apart_are_brought_level_by_a_rerun(new_folder, capsys):
    line = f"{COMMON} {PRECISE} data.shift=3 precision=0.08 replicates=40"
    with chdir(new_folder()):
        for name in ("anova", "random"):
            run(f"{line} selectors={name} output={name}")
        run(f"{line} selectors=[anova,random] output=both")
        run("merge anova random output=merged report=false")
        summary = load_results("merged").summary
        assert (summary["n_runs"] + summary["n_missing_runs"]).nunique() == 1
        assert summary["n_missing_runs"].gt(0).tolist() == [True, False]
        run("rerun merged workers=0")
        assert_same_study("merged", "both")

        for words, cause in {
            "precision=null": "precision=0.08",
            "first_replicate=50": "first",
        }.items():
            run(f"{line} {words} output=other")
            capsys.readouterr()
            assert main(["merge", "other", "anova", "output=c"]) == 2
            assert cause in capsys.readouterr().err
