"""A store with all that format 2 adds: both new forms of arrays, and fits without scores."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import simbench


@pytest.fixture
def folder(tmp_path):
    return Path(shutil.copytree(Path(__file__).parent / "format_2/wide", tmp_path / "out"))


@pytest.mark.parametrize("name", ["runs", "summary"])
def test_it_gives_the_tables_that_it_gave(folder, name):
    then = pd.read_csv(folder / f"{name}.csv").dropna(axis=1, how="all")
    now = getattr(simbench.load_results(folder), name)[then.columns]
    pd.testing.assert_frame_equal(now, then, check_dtype=False)


def test_its_scores_are_found_again_without_its_data_file(folder, cli):
    status, out, _ = cli("rerun out stability=[pearson]")
    assert (status, "4 tasks: 4 stored, 0 left." in out) == (0, True)
    # As a study gave it that kept its scores from the start.
    assert pd.read_csv(folder / "summary.csv")["pearson"].item() == pytest.approx(0.2266294258)
