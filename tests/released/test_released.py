"""What each release promised still holds. record.py made the records, with that release."""

import json
import runpy
from pathlib import Path
from pkgutil import resolve_name
from types import SimpleNamespace

import pytest

HERE = Path(__file__).parent
record = SimpleNamespace(**runpy.run_path(str(HERE / "record.py")))
SURFACE = json.loads((HERE / "0.1.0/surface.json").read_text())
RESULTS = json.loads((HERE / "0.1.0/results.json").read_text())


@pytest.fixture
def beside_the_inputs(line, request, monkeypatch):
    monkeypatch.chdir(HERE)
    if "genomics" in line:
        monkeypatch.setenv("SIMBENCH_DATA", str(request.getfixturevalue("shared_data")))


@pytest.mark.parametrize("line", RESULTS["planned"])
def test_a_study_plans_the_same_keys_seeds_and_names(line, beside_the_inputs, tmp_path):
    if "backend=dask" in line:
        pytest.importorskip("distributed")
    assert record.plan_of(line, tmp_path) == RESULTS["planned"][line]


@pytest.mark.slow
@pytest.mark.parametrize("line", RESULTS["fitted"])
def test_a_study_selects_the_same_features_into_the_same_columns(line, beside_the_inputs, results):
    now, then = record.fits_of(results(line)), dict(RESULTS["fitted"][line])
    columns = now.pop("columns")
    for table, names in then.pop("columns").items():
        assert [name for name in columns[table].split() if name in names.split()] == names.split()
    assert now == then


def test_every_public_name_takes_the_same_arguments():
    now = record.public_names()
    assert SURFACE["names"].keys() - now.keys() == set()
    for name, then in SURFACE["names"].items():
        added = [parameter for parameter in now[name] if parameter not in then]
        assert [parameter for parameter in now[name] if parameter in then] == then, name
        assert all("=" in parameter or parameter.startswith("VAR_") for parameter in added), name
        by_position = [parameter for parameter in then if parameter.startswith("POSITIONAL")]
        assert now[name][: len(by_position)] == by_position, name


def test_the_measures_keep_their_facts():
    assert SURFACE["measures"].items() <= record.measure_facts().items()


@pytest.mark.parametrize("choice", SURFACE["config"])
def test_an_option_keeps_its_keys_and_values(choice):
    assert set(SURFACE["config"][choice]) - set(record.config_keys(choice)) == set()


@pytest.mark.parametrize("name", SURFACE["pickled"])
def test_what_a_users_pickle_names_is_still_there(name):
    assert resolve_name(name).__name__ == name.partition(":")[2]
