"""Stores of format 3, each beside its command and the tables that it gave.

`sampled` has ranges, a dealt list and an impossible point, and `precision` has unequal replicates.
"""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

import simbench
from simbench.analysis.results import tables_of
from simbench.study.model import Precision, Range

STORES = Path(__file__).parent / "format_3"


@pytest.fixture(params=["sampled", "precision"])
def folder(request, tmp_path):
    return Path(shutil.copytree(STORES / request.param, tmp_path / "out"))


def test_it_gives_the_summary_that_it_gave_and_stays_as_it_is(folder):
    before = (folder / "results.sqlite").read_bytes()
    with closing(sqlite3.connect(folder / "results.sqlite")) as db:
        assert db.execute("PRAGMA user_version").fetchone() == (3,)
    then = pd.read_csv(folder / "summary.csv").select_dtypes("number").dropna(axis=1, how="all")
    now = simbench.load_results(folder).summary[then.columns]
    pd.testing.assert_frame_equal(now, then, check_dtype=False)
    assert (folder / "results.sqlite").read_bytes() == before


@pytest.mark.filterwarnings("ignore::simbench.errors.SimbenchWarning")
def test_its_command_has_no_task_left(folder, monkeypatch):
    monkeypatch.chdir(folder.parent)
    command = (folder / "command.txt").read_text().removeprefix("simbench")
    runs = simbench.run(f"{command} dry_run=true").runs
    assert set(runs["status"]) == {"ok"}
    assert runs["task"].tolist() == simbench.load_results(folder).runs["task"].tolist()


@pytest.mark.parametrize("folder", ["sampled"], indirect=True)
def test_it_keeps_the_design(folder):
    study = tables_of(simbench.load_results(folder)).study
    assert {factor.name: factor.range or factor.levels for factor in study.factors} == {
        "n_features": Range(2, 9, is_integer=True),
        "snr": Range(0.5, 8, log=True),
        "structure": ("block", "toeplitz"),
    }
    assert [each.settings["n_features"] for each in study.sampling.impossible] == [2]


@pytest.mark.parametrize("folder", ["precision"], indirect=True)
def test_it_keeps_the_precision(folder):
    study = tables_of(simbench.load_results(folder)).study
    assert study.precision == Precision(("recall",), 0.12, first_look=13, cap=30)
    assert len({cell.replicates for cell in study.cells}) == 2
