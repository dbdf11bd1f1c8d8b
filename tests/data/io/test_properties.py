"""Any small table reads back equal from every format, and no damage escapes as another error."""

import gzip
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.io import savemat
from sklearn.datasets import dump_svmlight_file

from simbench.data import read_dataset
from simbench.data.io import read_selections
from simbench.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore::simbench.errors.SimbenchWarning")

NAMES = ["TP53", "1,6-x", "5'-AMP", "a b", "007", "NA", "é%", "protein index", "ID1", 'q"', "1-Mar"]
CLASSES = ["ill", "no relapse", "bénin", "CD4+/x", "a,b", "None"]
N_TRIALS = 20


@st.composite
def tables(draw):
    names = draw(st.lists(st.sampled_from(NAMES), min_size=2, max_size=5, unique=True))
    classes = draw(st.lists(st.sampled_from(CLASSES), min_size=2, max_size=3, unique=True))
    y = draw(st.permutations(classes * draw(st.integers(3, 4))))
    X = draw(arrays(float, (len(y), len(names)), elements=st.integers(-(10**7), 10**7))) / 16
    X[0] += 1 / 32  # Whole numbers alone could be IDs.
    X[draw(st.integers(1, len(y) - 1)), draw(st.integers(0, len(names) - 1))] = np.nan
    index = pd.Index([f"s{i}" for i in range(len(y))], name="sample", dtype=object)
    return pd.DataFrame(X, index, pd.Index(names, dtype=object)), pd.Series(
        y, index, object, "status"
    )


def plain(ending, turned, with_sheet, **options):
    def save(X, y, folder):
        table = X if with_sheet else pd.concat([y, X], axis=1)
        table, path = table.T if turned else table, folder / f"d.{ending}"
        writer = {"xlsx": table.to_excel, "parquet": table.to_parquet}.get(ending, table.to_csv)
        writer(path, **options)
        y[::-1].to_csv(folder / "sheet.csv")
        return {"path": path, "label_file": folder / "sheet.csv" if with_sheet else None}

    return save


def text_file(path, *lines):
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return {"path": path}


def tabbed(*cells):
    return "\t".join("" if cell != cell else str(cell) for cell in cells)


def long(X, y, folder):
    X.assign(status=y).reset_index().melt(["sample", "status"]).to_csv(
        folder / "l.csv", index=False
    )
    return {"path": folder / "l.csv", "long": ["sample", "variable", "value"]}


def arff(X, y, folder):
    def quoted(text):
        return "'" + text.replace("'", "\\'") + "'"

    rows = (
        f"{','.join(map(str, x)).replace('nan', '?')},{quoted(c)}"
        for x, c in zip(X.values, y, strict=True)
    )
    attributes = [f"@attribute {quoted(name)} real" for name in X]
    attributes.append(f"@attribute status {{{','.join(map(quoted, sorted(set(y))))}}}")
    return text_file(folder / "d.arff", "@relation r", *attributes, "@data", *rows)


def gct(X, y, folder):
    head = (
        "#1.3",
        tabbed(*X.T.shape, 1, 1),
        tabbed("id", "about", *X.index),
        tabbed("status", "na", *y),
    )
    return text_file(folder / "d.gct", *head, *(tabbed(name, '"x', *X[name]) for name in X))


def geo(X, y, folder):
    facts = tabbed("!Sample_characteristics_ch1", *(f'"status: {c}"' for c in y))
    table = tabbed("ID_REF", *X.index), *(tabbed(f'"{name}"', *X[name]) for name in X)
    return text_file(folder / "d.txt", facts, *table, "!series_matrix_table_end")


def orange(X, y, folder):
    head = tabbed("status", *X), tabbed("d", *"c" * X.shape[1]), "class"
    return text_file(folder / "d.tab", *head, *(tabbed(y[i], *X.loc[i]) for i in X.index))


def matlab(turned):
    def save(X, y, folder):
        values = {
            "X": X.values.T if turned else X.values,
            "status": y.values,
            "genes": X.columns.values,
        }
        savemat(folder / "d.mat", values)
        return {"path": folder / "d.mat"}

    return save


def h5ad(X, y, folder):
    anndata = pytest.importorskip("anndata")
    with anndata.settings.override(allow_write_nullable_strings=True):
        anndata.AnnData(X, y.to_frame()).write_h5ad(folder / "d.h5ad")
    return {"path": folder / "d.h5ad"}


def libsvm(X, y, folder):
    dump_svmlight_file(X.fillna(0), pd.factorize(y)[0], str(folder / "d.svm"))
    return {"path": folder / "d.svm", "label": None}


TEXT = {"csv": {}, "tsv": {"sep": "\t"}, "csv.gz": {"sep": ";", "decimal": ","}, "xlsx": {}}
WRITERS = {
    f"{ending}, samples in {way}, labels {where}": plain(
        ending, way == "columns", where == "apart", **options
    )
    for ending, options in (TEXT | {"parquet": {}}).items()
    for way in ("rows", "columns")
    for where in ("within", "apart")
    if (ending, way, where) != ("parquet", "columns", "within")  # A column has one type.
} | {each.__name__: each for each in (long, arff, gct, geo, orange, h5ad)}
WRITERS |= {"mat": matlab(False), "mat, turned": matlab(True)}


@pytest.mark.parametrize("format", WRITERS)
@settings(max_examples=10)
@given(table=tables())
def test_a_table_reads_back_equal(tmp_path_factory, format, table):
    X, y = table
    data = read_dataset(label="status", **WRITERS[format](X, y, tmp_path_factory.getbasetemp()))
    np.testing.assert_array_equal(data.X, X)
    assert (data.feature_names, data.y.tolist()) == (tuple(X), y.tolist())


def mutated(content, rng):
    pieces = [
        b"",
        b"\n",
        b",",
        b"\t",
        b'"',
        b"'",
        b"{",
        b"-9",
        b"1e999",
        b"NA",
        b"\xff",
        b"\0",
        b" ",
    ]
    for _ in range(rng.integers(1, 4)):
        start = rng.integers(len(content) + 1)
        stop = start + rng.choice([0, 1, 5, 40, 10**6], p=[0.3, 0.3, 0.2, 0.15, 0.05])
        piece = (
            pieces[rng.integers(len(pieces))] if rng.random() < 0.8 else content[start // 2 : start]
        )
        content = content[:start] + piece + content[stop:]
    return content


@pytest.mark.slow
@pytest.mark.parametrize("format", [*WRITERS, "libsvm"])
def test_a_damaged_file_gives_a_dataset_or_a_message(tmp_path, format):
    rng = np.random.default_rng(0)
    index = pd.Index([f"s{i}" for i in range(8)], name="sample", dtype=object)
    X = pd.DataFrame(rng.normal(size=(8, 3)).round(2), index, pd.Index(list("abc"), dtype=object))
    y = pd.Series(["ill", "well"] * 4, index, object, "status")
    given = {"label": "status"} | WRITERS.get(format, libsvm)(X, y, tmp_path)
    paths = [path for key in ("path", "label_file") if (path := given.get(key))]
    for trial in range(N_TRIALS):
        path = paths[trial % len(paths)]
        whole = path.read_bytes()
        packed = path.suffix == ".gz" and trial % 4
        path.write_bytes(
            gzip.compress(mutated(gzip.decompress(whole), rng)) if packed else mutated(whole, rng)
        )
        with suppress(InputError):
            data = read_dataset(**given | ({"label": None} if trial % 3 == 0 else {}))
            assert data.X.shape == (len(data.y), len(set(data.feature_names)))
            assert len(data.y) == len(data.sample_names) == len(data.obs)
            assert not np.isinf(data.X).any()
        path.write_bytes(whole)


def test_damaged_selections_give_names_or_a_message(write):
    rng = np.random.default_rng(0)
    for content in [b"a,b,c\nb,d\n[]\na,d\n", b'[1] "a" "b"\n[3] "c"\n[1] "a"\n'] * N_TRIALS:
        with suppress(InputError):
            assert all(all(run) for run in read_selections(write(mutated(content, rng))))
