"""Small files in the layouts that tools write, each with its right result in a manifest."""

import json
import warnings
from collections import Counter

import numpy as np
import pytest

from simbench.data import read_dataset
from simbench.errors import InputError

LONG = ["SampleID", "Assay", "NPX"]
# The files that are rightly refused: the cause, and the setting that the message offers.
CURES = {
    "maxquant_short_names": (r"data.ignore=\[Intensity \*\]", {"ignore": ["Intensity *"]}),
    "olink_long_with_sheet": (r"data\.long=\[SampleID,Assay,NPX\]", {"long": LONG}),
    "olink_long_label_inside": (r"data\.long=\[SampleID,Assay,NPX\]", {"long": LONG}),
    "below_lod_mostly": (r"'< LOD'.*'Gly'.*missing=\[< LOD\]", {"missing": ["< LOD"]}),
}


@pytest.fixture
def entries(shared_data, cli, monkeypatch):
    folder = shared_data.parent / "faults"
    if not (folder / "manifest.json").is_file():
        pytest.skip("The sample files in tools' layouts are absent.")
    monkeypatch.chdir(folder)
    listed = json.loads((folder / "manifest.json").read_text())
    return lambda call: [entry for entry in listed if entry["call"].startswith(call)]


def found_in(entry):
    settings = dict(word.removeprefix("data.").split("=", 1) for word in entry["overrides"])
    if entry["name"] in CURES:
        cause, cure = CURES[entry["name"]]
        with pytest.raises(InputError, match=cause):
            read_dataset(**settings)
        settings |= cure
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        data = read_dataset(**settings)
    zeros_named = any("zeros" in str(each.message) for each in caught)
    return {
        "n_samples": len(data.y),
        "n_features": data.X.shape[1],
        "class_counts": Counter(data.y.tolist()),
        "feature_names": list(data.feature_names),
        "y": data.y.tolist(),
        "first_sample": data.X[0].tolist(),
        "n_missing": np.isnan(data.X).sum(),
        "zeros_that_mean_missing": (data.X == 0).sum() if zeros_named else None,
    }


def test_measurements(entries):
    assert entries("read_dataset")
    for entry in entries("read_dataset"):
        found = found_in(entry)
        keys = found.keys() & entry["expect"].keys()
        assert {k: found[k] for k in keys} == {k: entry["expect"][k] for k in keys}, entry["name"]


def test_selections(entries, cli):
    assert entries("simbench stability")
    for entry in entries("simbench stability"):
        status, out, err = cli(" ".join(["stability", *entry["files"], *entry["overrides"]]))
        if entry["name"] == "selections_r_print":
            assert f"{entry['expect']['nogueira']}" in out
        else:
            assert status == 2
            assert "header" in err
