import numpy as np
import pandas as pd
import pytest

X = np.random.default_rng(0).normal(size=(6, 4)).round(2)
Y = ["ill", "well"] * 3
GENES = ("IL6", "TNF", "CCL2", "EGF")
LONG = pd.DataFrame(
    {"tube": f"t{i}", "well": i, "marker": gene, "limit": j / 4, "status": Y[i], "level": X[i, j]}
    for j, gene in enumerate(GENES)
    for i in range(6)
)
COLUMNS = ["tube", "marker", "level"]


@pytest.mark.parametrize("columns", [list(LONG), ["marker", "tube", "level", "status"]])
@pytest.mark.parametrize("with_sheet", [False, True])
def test_a_long_table_is_refused_and_then_made_wide(write, told, offered, columns, with_sheet):
    sheet = write(LONG[["tube", "status"]][:6].to_csv(index=False), "s.csv") if with_sheet else None
    table = LONG[columns].drop(columns=["status"] * with_sheet).drop(index=7)
    files = write(table.to_csv(index=False)), "status", sheet
    data, message = told(*files)
    assert data is None
    assert offered(message, "long") == {"long": COLUMNS}
    data, message = told(*files, long=COLUMNS)
    np.testing.assert_array_equal(data.X, np.where(X[1, 1] == X, np.nan, X))
    assert (data.y.tolist(), data.feature_names, message) == (Y, GENES, "")
    assert data.sample_names == tuple(data.obs["tube"]) == tuple(f"t{i}" for i in range(6))
    assert "limit" not in data.obs


def test_a_table_that_only_looks_long_can_be_read(write, told, offered):
    path = write(LONG.to_csv(index=False))
    assert len(told(path, "status", **offered(told(path, "status")[1], "features"))[0].y) == 24
    data, message = told(path, "status", group="tube")
    assert (len(data.y), "data.long=" in message) == (24, True)


def test_visits_with_many_features_are_not_long(write, told):
    table = LONG.assign(**{f"g{j}": np.arange(24) ** j % 11 / 2 for j in range(1, 4)})
    assert len(told(write(table.to_csv(index=False)), "status")[0].y) == 24


def test_two_values_for_one_cell_are_refused(write, told, offered):
    path = write(pd.concat([LONG, LONG[:1].assign(level=9)]).to_csv(index=False))
    data, message = told(path, long=COLUMNS)
    assert "data.ignore=[IL6]" in message
    data, _ = told(path, long=COLUMNS, **offered(message, "ignore"))
    assert data.feature_names == GENES[1:]


@pytest.mark.parametrize(
    ("table", "columns", "cause"),
    [
        (LONG, COLUMNS[:2], "data.long=[SAMPLE,FEATURE,VALUE]"),
        (LONG, ["tube", "markr", "level"], "'marker'"),
        (LONG, ["tube", "level", "marker"], "data.missing=[IL6]"),
        (LONG.assign(status=["ill"] * 6 + Y * 3), COLUMNS, "'t1'"),
        (LONG.replace({"t3": ""}), COLUMNS, "row 5"),
    ],
)
def test_a_fault_is_named(write, told, table, columns, cause):
    assert cause in told(write(table.to_csv(index=False)), "status", long=columns)[1]


@pytest.mark.slow
def test_the_command_takes_the_settings_as_typed(write, cli, results):
    table = LONG.assign(status=LONG.status.replace({"ill": "übel (1)"})).replace({X[0, 0]: "<1"})
    path = write(table.to_csv(index=False).encode("cp1252"))
    settings = (
        "'data.long=[tube,marker,level]' data.encoding=cp1252 'data.classes=[übel (1), well]' "
        "'data.missing=[<1,-9]' 'data.features=^(IL6|TNF|EGF)$' data.id_column=tube"
    )
    status, out, _ = cli(f"inspect {path} {settings} 'complexity=[F1]'")
    assert status == 0
    assert "6 samples x 3 features" in out
    line = f"experiment=file data.path={path} {settings} selectors=variance k=1 resampling.n=2"
    assert set(results(line).features["feature"]) <= {"IL6", "TNF", "EGF"}


@pytest.mark.parametrize(
    "table",
    [
        LONG.assign(tube=LONG.well * 7).drop(columns="well"),
        LONG.assign(marker=LONG.limit + 300).drop(columns="limit"),
        LONG[:12],
        pd.DataFrame(
            {
                "tube": f"t{i}",
                "marker": f"g{(i + j) % 12}",
                "status": Y[i % 6],
                "level": i * j + 0.5,
            }
            for i in range(12)
            for j in range(4)
        ),
    ],
    ids=["numbered samples", "numbered features", "two features", "sparse"],
)
def test_other_long_tables_are_noticed(write, told, offered, table):
    assert offered(told(write(table.to_csv(index=False)), "status")[1], "long") == {"long": COLUMNS}
