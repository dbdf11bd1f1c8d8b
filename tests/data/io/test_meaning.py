"""Inputs that are well formed, but do not mean what they seem to."""

import bz2
import gzip
import lzma

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from simbench import InputError, SimbenchWarning
from simbench.data.io import from_arrays, read_selections
from simbench.outcomes.survival import as_survival

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(RNG.normal(size=(30, 4)).round(3)).add_prefix("g")
TIME, SEEN, Y = RNG.permutation(30) * 7.0 + 5, np.arange(30) % 3 > 0, np.arange(30) % 2


@pytest.fixture
def save(write):
    return lambda **columns: write(TABLE.assign(**columns).to_csv(index=False))


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("CNSR", 1 - SEEN),
        ("OS_CNSR", np.where(SEEN, 0, 1 + Y)),
        ("isCensored", ~SEEN),
        ("alive", np.where(SEEN, "no", "yes")),
    ],
)
def test_the_first_cure_for_a_censoring_flag_gives_the_events(save, told, offered, name, cells):
    path = save(days=TIME, **{name: cells})
    data, message = told(path, time="days", event=name)
    assert data is None
    data, _ = told(path, time="days", **offered(message, "event"))
    assert data.y["event"].tolist() == SEEN.tolist()


def test_words_say_where_the_event_is_whatever_the_heading(save, told):
    path = save(days=TIME, censoring=np.where(SEEN, "event", "censored"))
    assert told(path, time="days", event="censoring")[0].y["event"].tolist() == SEEN.tolist()


def test_a_coding_that_says_nothing_gets_each_value_offered(save, told, offered):
    message = told(save(days=TIME, status=1 + SEEN), time="days", event="status")[1]
    assert [offered(message, "event", n)["event"] for n in (0, 1)] == ["status=1", "status=2"]


def test_events_that_pile_up_at_the_end_of_the_study_may_be_inverted(save, told, offered):
    path = save(days=np.minimum(TIME, 130), flag=1 * (TIME > 130))
    data, message = told(path, time="days", event="flag")
    assert data is None  # No event comes before the end.
    path = save(days=np.minimum(TIME, 130), flag=1 * ((TIME > 130) | ~SEEN))
    message = told(path, time="days", event="flag")[1]
    assert told(path, time="days", **offered(message, "event"))[1] == ""


@pytest.mark.parametrize("lacks_time", [~SEEN, SEEN])
def test_a_time_that_only_one_kind_of_patient_has_is_refused(save, told, lacks_time):
    path = save(days=np.where(lacks_time, np.nan, TIME), event=1 * SEEN)
    data, message = told(path, time="days", event="event")
    assert data is None
    assert f"{lacks_time.sum()} of the {lacks_time.sum()}" in message


def test_tied_times_are_refused(save, told):
    assert told(save(time=12, event=1 * SEEN), outcome="survival")[0] is None
    with pytest.raises(InputError):
        from_arrays(TABLE, pd.DataFrame({"event": SEEN, "time": 12}))


@pytest.mark.parametrize("flag", [{"censored": ~SEEN}, {"CNSR": 1 - SEEN}, {"is_alive": ~SEEN}])
def test_a_censoring_flag_in_python_is_refused(flag):
    y = pd.DataFrame({"time": TIME} | flag)
    for form in (y, y.to_records(index=False), pa.table(y)):
        with pytest.raises(InputError, match=next(iter(flag))):
            as_survival(form)


def test_scikit_survivals_names_for_the_event_stay_events():
    with pytest.warns(SimbenchWarning, match="cens"):
        y = as_survival(np.rec.fromarrays([SEEN, TIME], names="cens,time"))
    assert y["event"].tolist() == SEEN.tolist()


def test_durations_count_in_days_and_dates_are_refused():
    durations = pd.to_timedelta(TIME, "D")
    for time in (
        durations,
        durations.as_unit("s"),
        pd.Series(durations.to_pytimedelta(), dtype=object),
    ):
        y = from_arrays(TABLE, pd.DataFrame({"event": SEEN, "time": time})).y
        assert y["time"].tolist() == TIME.tolist()
    for time in (pd.Timestamp("2020") + durations, durations.where(SEEN)):
        with pytest.raises(InputError):
            as_survival(pd.DataFrame({"event": SEEN, "time": time}))


class Stream:
    """A table of a library that we know nothing of."""

    def __init__(self, table):
        self.table = table

    def __arrow_c_stream__(self, requested_schema=None):
        return self.table.__arrow_c_stream__(requested_schema)


@pytest.mark.parametrize("kind", ["table", "batch", "stream", "polars", "lazy", "anndata"])
def test_other_libraries_frames_are_read_as_pandas_frames_are(kind):
    X = TABLE.assign(g1=TABLE["g1"].where(SEEN | (Y == 0)))
    labels = np.where(Y, "ill", "well")
    if kind in ("polars", "lazy"):
        polars = pytest.importorskip("polars")
        table, y = polars.from_pandas(X), polars.Series("status", labels)
        table = table.lazy() if kind == "lazy" else table
    elif kind == "anndata":
        from scipy.sparse import csr_matrix

        obs = pd.DataFrame({"status": pd.Categorical(labels)}, [f"c{row}" for row in range(30)])
        anndata = pytest.importorskip("anndata")
        table = anndata.AnnData(csr_matrix(X.to_numpy()), obs, pd.DataFrame(index=X.columns))
        y = table.obs["status"][::-1]
    else:
        table, y = pa.table(X), pa.array(labels).dictionary_encode()
        table = {"table": table, "batch": table.to_batches()[0], "stream": Stream(table)}[kind]
    data = from_arrays(table, y)
    assert (data.feature_names, data.y.tolist()) == (tuple(X), labels.tolist())
    np.testing.assert_array_equal(data.X, X)


def test_a_survival_outcome_in_another_librarys_frame():
    y = from_arrays(TABLE, Stream(pa.table({"time": TIME, "event": SEEN}))).y
    assert y.tolist() == list(zip(SEEN, TIME, strict=True))


def test_a_coded_site_is_named_and_can_be_made_categories(save, told, offered):
    site = np.arange(30) % 3 + 1
    path = save(g0=TABLE["g0"] + 7 * (site == 2), site=site, status=Y)
    data, message = told(path, "status", covariates="site")
    assert (data.covariates.shape[1], "'g0'" in message) == (1, True)
    data, message = told(path, "status", covariates="site", **offered(message, "categorical"))
    assert (data.covariates.tolist(), message) == ((site[:, None] == [2, 3]).tolist(), "")
    assert data.feature_names == tuple(TABLE)
    dosed = save(g0=TABLE["g0"] + 7 * site, dose=site, status=Y)
    assert told(dosed, "status", covariates="dose")[1] == ""


@pytest.mark.parametrize("column", ["g2", "score", "age"])
def test_a_value_too_large_to_compute_with_is_refused(save, told, column):
    columns = {"score": TIME / 3, "age": TIME[::-1]} | {column: np.where(TIME == 5, -1e300, TIME)}
    data, message = told(save(**columns), "score", outcome="continuous", covariates="age")
    assert (data, column in message) == (None, True)


@pytest.mark.parametrize(("ending", "module"), [("gz", gzip), ("BZ2", bz2), ("xz", lzma)])
def test_compressed_text(write, told, ending, module):
    rows = TABLE.assign(status=np.where(Y, "a", "b"))
    head = "".join(f"@attribute {name} numeric\n" for name in TABLE) + "@attribute class {a,b}\n"
    arff = f"@relation r\n{head}@data\n{rows.to_csv(index=False, header=False)}"
    for name, text in (("t.csv", rows.to_csv(index=False)), ("t.arff", arff)):
        packed = module.compress(text.encode())
        assert told(write(packed, f"{name}.{ending}"))[0].X.tolist() == TABLE.to_numpy().tolist()
        assert told(write(packed[:-30], f"{name}.{ending}"))[0] is None
    assert len(read_selections(write(module.compress(b"a,b\na,c\n"), f"s.txt.{ending}"))) == 2


@pytest.mark.parametrize("width", [4, 70])
def test_a_rising_time_never_names_the_samples(write, told, width):
    table = (
        pd.DataFrame(RNG.normal(size=(30, width)).round(3)).add_prefix("g").assign(event=1 * SEEN)
    )
    table.insert(0, "time", np.sort(TIME).astype(int))
    data, _ = told(write(table.to_csv(index=False)), outcome="survival")
    assert not set(data.sample_names) & set(table["time"].astype(str))
