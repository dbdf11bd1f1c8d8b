"""Which columns are features: no guess is silent, and each can be undone."""

import numpy as np
import pandas as pd
import pytest

from simbench.data.io import from_arrays
from simbench.errors import SimbenchWarning

WHOLE = [41, 67, 35, 52, 78, 29, 60, 44]
FRACTIONS = [value / 7 for value in WHOLE]


def frame(**columns):
    base = {"sample": list("stuvwxyz"), "status": ["ill", "well"] * 4, "a": np.arange(8) % 3 + 0.5}
    return pd.DataFrame(base | columns | {"b": np.arange(8) % 5 + 0.25})


@pytest.fixture(params=["rows", "columns"])
def save(request, write):
    def save(table):
        turned = table.T.to_csv(header=False)
        return write(table.to_csv(index=False) if request.param == "rows" else turned)

    return save


@pytest.mark.parametrize(
    "name",
    ["__not_aligned", "N_multimapping", "REV__P1", "CON__P2", "Injection order", "batch", "MRN"],
)
def test_bookkeeping_is_set_aside_and_can_be_kept(save, told, offered, name):
    path = save(frame(**{name: WHOLE}))
    data, message = told(path, "status")
    assert data.feature_names == ("a", "b")
    assert name in message
    assert data.obs[name].tolist() == list(map(str, WHOLE))
    data, message = told(path, "status", **offered(message, "features"))
    assert (data.feature_names, message) == (("a", name, "b"), "")


def test_a_pedigree_is_known_by_all_its_columns(save, told):
    family = {name: WHOLE for name in ("IID", "PAT", "MAT")}
    assert told(save(frame(**family)), "status")[0].feature_names == ("a", "b")
    assert told(save(frame(MAT=WHOLE)), "status")[0].feature_names == ("a", "MAT", "b")


@pytest.mark.parametrize(
    ("name", "values"),
    [("depth", [30] * 8), ("Reihenfolge", [3, 1, 8, 2, 5, 4, 7, 6]), ("Factor Lsf-Id", WHOLE)],
)
def test_a_suspect_feature_is_kept_and_named(save, told, offered, name, values):
    path = save(frame(**{name: values}))
    data, message = told(path, "status")
    assert data.feature_names == ("a", name, "b")
    data, message = told(path, "status", **offered(message, "ignore"))
    assert (data.feature_names, message) == (("a", "b"), "")


@pytest.mark.parametrize("name", ["protein index", "ID", "Lsf-Id", "patient", "gene number"])
@pytest.mark.parametrize("place", [0, 2, 4])
def test_fractions_are_no_ids(save, told, name, place):
    table = frame()
    table.insert(place or 1, name, FRACTIONS)
    data, message = told(save(table), "status")
    assert (name in data.feature_names, message) == (True, "")


@pytest.mark.parametrize("word", ["< LOD", "ND", "<0,5", "n'd", "BLQ"])
def test_a_marker_that_is_mostly_a_word_stops_the_reading(save, told, offered, word):
    path = save(frame(marker=[word] * 7 + [12]))
    data, message = told(path, "status")
    assert data is None
    data, _ = told(path, "status", **offered(message, "missing"))
    np.testing.assert_array_equal(data.X[:, 1], [np.nan] * 7 + [12])
    assert told(path, "status", **offered(message, "ignore"))[0].feature_names == ("a", "b")


def test_an_infinite_value_can_count_as_missing(save, told, offered):
    path = save(frame(log=[-np.inf, *FRACTIONS[1:]]))
    data, _ = told(path, "status", **offered(told(path, "status")[1], "missing"))
    assert np.argwhere(np.isnan(data.X)).tolist() == [[0, 1]]


@pytest.mark.parametrize("code", [0, -999])
def test_a_value_far_below_all_others_may_be_missing(save, told, offered, code):
    table = frame().assign(a=[code, *WHOLE[1:]], status=[0, 1] * 4)
    table[["a", "b"]] = table[["a", "b"]].where(table[["a", "b"]] == code, lambda x: x * 1e5)
    path = save(table)
    data, message = told(path, "status")
    assert data.X[0, 0] == code
    data, message = told(path, "status", **offered(message, "missing"))
    assert (np.argwhere(np.isnan(data.X)).tolist(), len(data.y), message) == ([[0, 0]], 8, "")


@pytest.mark.parametrize("pattern", ["rs*", "^rs", r"rs\d+", "rs.*", "rs?"])
def test_a_pattern_chooses_the_features(save, told, pattern):
    data, message = told(save(frame(rs1=WHOLE, age=WHOLE, rs2=WHOLE)), "status", features=pattern)
    assert (data.feature_names, message) == (("rs1", "rs2"), "")
    assert {"age", "a", "b"} <= set(data.obs)


def test_a_pattern_that_matches_nothing_is_refused(save, told, offered):
    path = save(frame())
    data, message = told(path, "status", features="g*")
    assert data is None
    assert told(path, "status", **offered(message, "features"))[0].feature_names == ("b",)
    assert "unterminated subpattern" in told(path, "status", features="(")[1]


def test_rows_above_the_header_describe_the_samples(write, told):
    text = (
        ",,Kind,ill,well,ill,well\n,,Position,7,3,9,1\nPeak ID,Name,Spectrum,s1,s2,s3,s4\n"
        "1,Unknown,5:1,1.5,2,3,4\n2,Valine,6:1,5,6,7,8\n3,Unknown,7:1,2,4,6,8\n"
    )
    data, _ = told(write(text), "Kind")
    assert (data.feature_names, data.X[0].tolist()) == (("1", "2", "3"), [1.5, 5, 2])
    assert data.obs["Position"].to_dict() == {"s1": "7", "s2": "3", "s3": "9", "s4": "1"}


def test_a_full_last_row_named_total_is_not_dropped_in_silence(write, told):
    text = "class,x,x,y,y\ng1,1.5,2,3,4\ng2,5,6,7,8\nTotal,9,1,2,2\n"
    assert "'Total'" in told(write(text))[1]
    assert told(write(text.replace("Total", "Total protein")))[0].X.shape == (4, 3)


@pytest.mark.filterwarnings("error")
def test_the_columns_of_a_data_frame_are_not_second_guessed():
    names = ["index", "protein index", "Lsf-Id", "__x", "batch", "Total"]
    table = pd.DataFrame(dict.fromkeys(names, range(1, 9)))
    assert from_arrays(table, [-9, 1] * 4).feature_names == tuple(names)


def test_the_labels_of_arrays_stay_as_they_are():
    X, y = np.arange(8.0)[:, None] % 3, ["Aa", "aa", "unknown", "AA"] * 2
    with pytest.warns(SimbenchWarning, match=r"'y'.*'y'.*'unknown'(?!.*data\.)"):
        assert from_arrays(X, y).y.tolist() == y


def test_a_last_sample_without_values_is_not_dropped_in_silence(write, told):
    text = frame(c=WHOLE).to_csv(index=False)
    data, message = told(write(text + "q,ill,,,\n"), "status")
    assert (len(data.y), "'q'" in message) == (8, True)
    assert len(told(write(text + "q,ill,NA,NA,NA\n"), "status")[0].y) == 9


def test_a_sample_of_words_is_kept_once_they_are_missing(write, told):
    path = write(frame(c=WHOLE).to_csv(index=False) + "q,ill,low,low,low\n")
    assert "data.missing" in told(path, "status")[1]
    assert len(told(path, "status", missing="low")[0].y) == 9
