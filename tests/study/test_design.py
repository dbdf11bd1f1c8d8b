"""The factors that a study declares, and those inferred for a study stored without any."""

import shlex
from dataclasses import replace

import numpy as np
import pytest
from pydantic import TypeAdapter

import simbench
from simbench.analysis.results import tables_of
from simbench.config.build import build_config
from simbench.config.command import parse_command
from simbench.config.compose import Composer
from simbench.study.design import Design
from simbench.study.model import Factor, Source, Study

BLOBS = "data=blobs_medium data.n_samples=40 data.n_features=20 selectors=anova complexity=[]"
QUIET = "workers=0 report=false"
SAMPLED = ["n_samples", "sigma", "n_features"]


def study_of(line):
    return build_config(parse_command(shlex.split(f"{BLOBS} {line}"))).study


def scattered(line="", n_points=16):
    """Return the study of a sweeper that has drawn three settings at random."""
    rng = np.random.default_rng(0)
    trials = [
        (
            f"data.n_samples={rng.integers(30, 90)}",
            f"data.sigma={rng.uniform(1, 9)}",
            f"data.n_features={rng.integers(10, 60)}",
        )
        for _ in range(n_points)
    ]
    command = parse_command(shlex.split(f"{BLOBS} {line}"))
    return build_config(Composer(command).of_trials(command.overrides, trials)).study


def stored(folder):
    return tables_of(simbench.load_results(folder)).study


def test_a_factor_has_its_levels_and_its_selector():
    study = study_of("data.sigma=[3,1] selectors=[anova,tree] selectors.tree.n_trees=[5,9]")
    assert study.factors == (
        Factor("sigma", (3, 1), axis=("sigma",)),
        Factor("tree.n_trees", (5, 9), selector="tree"),
    )
    assert TypeAdapter(Study).validate_json(TypeAdapter(Study).dump_json(study)) == study


def test_scattered_points_keep_every_axis():
    study = scattered()
    assert Design(study).factors == SAMPLED
    assert len(study.factors[1].levels) == 16


def test_among_scattered_points_a_list_is_a_factor_and_a_follower_is_not():
    study = scattered("perturb.label_noise=[0,0.1] perturb.irrelevant=${data.n_features}", 4)
    assert Design(study).factors == [*SAMPLED, "label_noise"]
    assert study.factors[2].axis == ("n_features", "irrelevant")


@pytest.mark.parametrize(
    ("line", "factors"),
    [
        ("data.sigma=[2]", []),
        ("-m seed=0,1 data.sigma=1,2 k=2,3", ["sigma", "root_seed"]),
        ("data.n_samples=[40,60] data.n_features=${data.n_samples}", ["n_samples"]),
        ("-m data.n_features=40,60 data.n_samples=${data.n_features}", ["n_samples"]),
        ("+n=[40,60] data.n_features=${n} perturb.irrelevant=${n}", ["n_features"]),
        ("data.sigma=[1,3] data.target_bayes_error=[null,0.2]", ["sigma"]),
        ("-m data=xor,parity", ["problem"]),
        ("-m resampling=none,bootstrap", ["scheme"]),
        ("-m classifier=knn,logistic", ["classifier"]),
    ],
)
def test_a_grid_declares_the_factors_that_an_older_store_is_given(line, factors):
    study = study_of(line)
    assert Design(study).factors == Design(replace(study, factors=None)).factors == factors


def test_the_analysis_reads_the_declaration_and_not_the_cells():
    study = study_of("data.sigma=[1,2] data.n_samples=[40,60]")
    assert Design(replace(study, factors=study.factors[1:])).factors == ["sigma"]


@pytest.mark.filterwarnings("ignore")
def test_a_sweeper_s_axes_outlast_the_store_a_rerun_and_a_merge(cli):
    pytest.importorskip("hydra_plugins.hydra_optuna_sweeper")
    sweep = (
        f"{BLOBS} {QUIET} data.reference=null hydra/sweeper=optuna hydra/sweeper/sampler=random "
        "hydra.sweeper.n_trials=4 'data.n_samples=int(interval(30,90))' "
        "'data.sigma=interval(1,9)' 'data.n_features=int(interval(10,60))'"
    )
    for folder, line in {
        "a": sweep,
        "rerun": "rerun a workers=0 first_replicate=1",
        "saved": "-cn a/config.yaml",
        "merged": "merge a rerun report=false",
    }.items():
        assert cli(f"{line} output={folder}")[0] == 0
        assert set(Design(stored(folder)).factors) == set(SAMPLED), folder


def test_a_merge_makes_a_factor_of_what_differs(cli):
    for folder, noise in (("a", 0), ("b", 0.2)):
        cli(f"{BLOBS} {QUIET} data.sigma=[1,2] perturb.label_noise={noise} output={folder}")
    cli("merge a b output=c report=false")
    assert stored("c").factors == (
        Factor("sigma", (1, 2), axis=("sigma",)),
        Factor("label_noise", (0, 0.2)),
    )


def test_a_tuned_setting_is_no_factor_of_the_comparison(study_tables):
    tables = study_tables(
        f"{BLOBS} data.sigma=[1,2] selectors=relieff selectors.relieff.n_neighbors=[1,3] "
        "tune.replicates=1"
    )
    assert [factor.name for factor in tables.study.factors] == ["sigma"]


@pytest.mark.parametrize(
    "line",
    [
        "data=xor perturb.irrelevant=2",
        "data=wine",
        "data=file 'data.path={}' perturb.irrelevant=2",
        "data=planted 'data.path={}' data.strength=1 data.n_samples=20",
    ],
)
def test_a_source_of_an_older_store_gets_the_names_that_it_lacks(line, expression_file):
    path = expression_file.rename(expression_file.with_name("my data (1).csv"))
    words = shlex.split(f"selectors=anova {line.format(path)}")
    source = build_config(parse_command(words)).study.cells[0].source
    older = Source(source.name, source.generator, source.table)
    assert (older.problem, older.file_label) == (source.problem, source.file_label)
    assert (source.file_label == path.name) == ("path" in line)
