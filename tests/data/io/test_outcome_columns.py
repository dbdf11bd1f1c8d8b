import warnings

import numpy as np
import pandas as pd
import pytest

from simbench import InputError, SimbenchWarning, read_dataset
from simbench.data.io import from_arrays

rng = np.random.default_rng(0)
GENES = (
    pd.DataFrame(rng.normal(8, 1, (24, 5)).round(2), [f"s{n}" for n in range(24)])
    .add_prefix("gene")
    .rename_axis("sample")
)
TIME, EVENT = rng.exponential(30, 24).round(1), np.arange(24) % 3 > 0
SURVIVAL = {"time": "time", "event": "event"}


@pytest.fixture
def read(tmp_path):
    def read(columns, *, save=None, **settings):
        GENES.assign(**columns).to_csv(tmp_path / "a.csv", **save or {})
        return read_dataset(tmp_path / "a.csv", **settings)

    return read


def is_whole(data):
    return data.y.tolist() == list(zip(EVENT, TIME, strict=True)) and data.feature_names == tuple(
        GENES
    )


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "words",
    [
        (0, 1),
        (0.0, 1.0),
        (False, True),
        ("no", "Yes"),
        ("Alive", "Dead"),
        ("0:LIVING", "1:DECEASED"),
    ],
)
def test_usual_event_codings_need_no_setting(read, words):
    assert is_whole(read({"Time": TIME, "Event": np.array(words)[EVENT * 1]}, outcome="survival"))


@pytest.mark.parametrize(
    ("name", "words", "marker"),
    [("status", (1, 2), "2"), ("censored", (1, 0), "0"), ("state", ("well", "relapse"), "Relapse")],
)
def test_another_coding_must_be_spelled_out(read, name, words, marker):
    columns = {"time": TIME, name: np.array(words)[EVENT * 1]}
    with pytest.raises(InputError, match=f"data.event={name}="):
        read(columns, time="time", event=name)
    assert is_whole(read(columns, time="time", event=f"{name}={marker}"))


def test_the_outcome_may_lie_in_rows_or_in_a_sample_sheet(tmp_path):
    sheet = pd.DataFrame({"time": TIME, "event": EVENT * 1}, GENES.index)
    GENES.join(sheet).T.to_csv(tmp_path / "turned.csv")
    assert is_whole(read_dataset(tmp_path / "turned.csv", **SURVIVAL))
    GENES.T.to_csv(tmp_path / "genes.csv")
    sheet[::-1].to_csv(tmp_path / "sheet.csv", sep=";", decimal=",")
    assert is_whole(
        read_dataset(tmp_path / "genes.csv", label_file=tmp_path / "sheet.csv", **SURVIVAL)
    )


def test_a_decimal_comma_is_taken_from_the_measurements_or_asked_for(read, tmp_path):
    y = np.arange(1001, 1025) / 1000
    save = {
        "sep": ";",
        "decimal": ",",
        "float_format": lambda v: f"{v:.{3 if v < 2 else 2}f}".replace(".", ","),
    }
    assert read({"y": y}, save=save, outcome="continuous").y.tolist() == y.tolist()
    pd.DataFrame({"dose": ["1,250", "980"] * 12}, GENES.index).to_csv(tmp_path / "sheet.csv")
    settings = {"label": "dose", "label_file": tmp_path / "sheet.csv", "outcome": "continuous"}
    with pytest.raises(InputError, match=r"data\.decimal"):
        read({}, **settings)
    assert read({}, **settings, decimal="point").y[0] == 1250


def test_samples_without_an_outcome_are_left_out_and_named(read):
    columns = {"time": ["NA", -99, *TIME[2:]], "event": [*EVENT[:-1] * 1, "[Not Available]"]}
    with pytest.warns(SimbenchWarning, match=r"3 rows \('s0', 's1', 's23'\)"):
        assert read(columns, **SURVIVAL).y["time"].tolist() == TIME[2:-1].tolist()


def test_a_response_can_truly_be_minus_nine(read):
    y = np.arange(-12.0, 12)
    assert (
        read({"change": y}, label="change", outcome="continuous", missing=[0]).y.tolist()
        == y.tolist()
    )


def test_a_score_is_told_which_setting_to_add(read):
    with pytest.raises(InputError, match=r"data\.outcome=continuous"):
        read({"y": TIME})
    with pytest.warns(SimbenchWarning, match=r"\b8\b.*data\.outcome=continuous"):
        read({"y": np.arange(24) % 8})
    with warnings.catch_warnings(action="error"):
        assert len(set(read({"y": np.arange(24) % 8}, outcome="classes").y)) == 8


def test_time_and_event_never_become_features_unnoticed(read):
    columns = {"time": TIME, "event": EVENT * 1, "y": np.arange(24) % 2}
    assert read(columns, label="y", **SURVIVAL).feature_names == tuple(GENES)
    with pytest.warns(SimbenchWarning, match=r"data\.ignore=\[time"):
        read(columns, label="event")
    with pytest.warns(SimbenchWarning, match=r"data\.ignore=\[weeks"):
        read(columns | {"weeks": TIME / 7}, **SURVIVAL)


@pytest.mark.parametrize(
    ("columns", "settings", "message"),
    [
        ({"time": TIME - 5}, {}, r"'time'.*'s4', 's22'"),
        ({"time": ["2020-01-05", *TIME[1:]]}, {}, r"'2020-01-05'.*'s0'"),
        ({"event": 0}, {}, r"'event'.*\b0\b"),
        ({}, {"event": "died"}, r"data\.event.*'died'"),
        ({}, {"event": "event=dead"}, r"'event'.*'dead'"),
        ({}, {"event": "time"}, r"data\.time.*data\.event.*'time'"),
        ({}, {"time": "event", "event": "time"}, r"data\.event=time="),
        ({}, {"label": "event"}, r"data\.label.*data\.time"),
        ({}, {"classes": [1]}, r"data\.classes.*data\.outcome"),
        ({}, {"covariates": ["time"]}, r"data\.covariates.*'time'"),
    ],
)
def test_a_wrong_survival_outcome_names_its_cause(read, columns, settings, message):
    with pytest.raises(InputError, match=message):
        read({"time": TIME, "event": EVENT * 1} | columns, outcome="survival", **settings)


def test_arrays_give_the_same_outcomes_as_files():
    frame = pd.DataFrame({"time": TIME, "event": EVENT}, GENES.index)
    assert is_whole(from_arrays(GENES, frame[::-1]))
    assert is_whole(from_arrays(GENES.join(frame * 1.0), frame.to_records(index=False)))
    assert from_arrays(GENES, TIME / 7).y.tolist() == (TIME / 7).tolist()
    assert from_arrays(GENES, np.arange(24), outcome="continuous").y.dtype == float
