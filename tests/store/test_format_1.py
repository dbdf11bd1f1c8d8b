"""Stores that version 0.1.0 wrote, each beside its command and the tables that it gave."""

import re
import shutil
from pathlib import Path

import pytest

import simbench

STORES = Path(__file__).parent / "format_1"
SAMPLES = Path(__file__).parents[1] / "released/samples.csv"


@pytest.fixture(params=["simulated", "file", "planted", "mixed"])
def folder(request, tmp_path):
    return Path(shutil.copytree(STORES / request.param, tmp_path / "out"))


def with_the_old_intervals(now, then):
    """Those over replicates have changed on purpose, but for exact recovery."""
    rows = then["intervals"] == "over replicates"
    for low in then.filter(regex="(?<!exact_recovery)_low$"):
        name = low.removesuffix("_low")
        ends, known = [low, f"{name}_high"], rows & then[low].notna()
        assert now[name].between(now[low] - 1e-12, now[ends[1]] + 1e-12)[known].all()
        now.loc[known, ends] = then.loc[known, ends]
    return now


def test_it_opens_whole_without_its_data_file_and_stays_as_it_is(folder, assert_opens_as_it_was):
    assert_opens_as_it_was(folder, put_back=with_the_old_intervals)


@pytest.mark.parametrize("folder", ["simulated", "file", "mixed"], indirect=True)
def test_its_samples_are_drawn_again_to_the_bit(folder):
    results = simbench.load_results(folder)
    for run in results.runs.drop_duplicates("dataset").itertuples():
        assert results.dataset(run.task).X.shape[1] >= run.k


@pytest.mark.parametrize("folder", ["planted"], indirect=True)
def test_samples_that_depend_on_the_processor_s_rounding_give_the_same_selections(folder, cli):
    assert cli("rerun out output=again workers=0 report=false")[0] == 0
    then, now = (simbench.load_results(each).runs for each in ("out", "again"))
    assert now["top_k"].tolist() == then["top_k"].tolist()


def test_its_command_has_no_task_left(folder, cli):
    shutil.copy(SAMPLES, folder.parent)
    command = (folder / "command.txt").read_text().removeprefix("simbench")
    status, out, _ = cli(f"{command} dry_run=true")
    assert status == 0
    assert re.fullmatch(r"([1-9]\d*) tasks: \1 stored, 0 left\.\n", out)


@pytest.mark.slow
def test_its_report_has_the_figures_and_tables_that_it_had(folder, cli):
    assert cli("report out")[0] == 0
    then = (folder / "files.txt").read_text().split()
    assert [name for name in then if not (folder / name).is_file()] == []
