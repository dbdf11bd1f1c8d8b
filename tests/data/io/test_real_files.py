"""Files as people pass them around, against their published descriptions and against pandas."""

from collections import Counter
from contextlib import nullcontext

import numpy as np
import pandas as pd
import pytest

from simbench.data import load_public, read_dataset
from simbench.errors import InputError, SimbenchWarning

ZELLER = "{}_crc_zeller_msb_mocat_specI.tsv"
PBMC = "10x_pbmc68k_reduced.h5ad"
JUICES = {"Baseline": 15, "Apple": 15, "Cranberry": 15}
FILES = [
    ("all_aml_test.gct", None, "all_aml_test.cls", (35, 7129), {"ALL": 21, "AML": 14}, 0),
    ("SRBCT.arff", None, None, (83, 2308), {"0": 29, "1": 25, "2": 11, "3": 18}, 0),
    ("GSE27174_series_matrix.txt.gz", None, None, (8, 35557), {"non-infected": 4}, 0),
    (ZELLER.format("feat"), None, ZELLER.format("label"), (141, 1754), {"cancer": 53}, 0),
    ("airway_scaledcounts.csv", "dex", "airway_metadata.csv", (8, 38694), {"treated": 4}, 0),
    ("brown-selected.tab", None, None, (186, 79), {"Ribo": 121, "Proteas": 35, "Resp": 30}, 214),
    ("colon.mat", None, None, (62, 2000), {"-1": 40, "1": 22}, 0),
    ("ST000291.xlsx", None, None, (45, 1541), JUICES, 8190),
    ("Data2HM.csv", None, "targets.csv", (8, 219), {"Induced": 4, "WT": 4}, 0),
    (PBMC, "bulk_labels", None, (700, 765), {"Dendritic": 240, "CD34+": 13}, 0),
    ("human_cachexia.csv", None, None, (77, 63), {"cachexic": 47, "control": 30}, 0),
]


@pytest.mark.filterwarnings("error::simbench.errors.SimbenchWarning")
@pytest.mark.parametrize(("name", "label", "label_file", "shape", "classes", "n_missing"), FILES)
def test_files_read_as_described(shared_data, name, label, label_file, shape, classes, n_missing):
    if name == PBMC:
        pytest.importorskip("anndata")
    folder = shared_data / "formats"
    is_screened = name == "Data2HM.csv"
    with pytest.warns(SimbenchWarning) if is_screened else nullcontext():
        data = read_dataset(folder / name, label, label_file and folder / label_file)
    assert data.X.shape == shape == (len(data.y), len(set(data.feature_names)))
    assert Counter(data.y).items() >= classes.items()
    assert np.isnan(data.X).sum() == n_missing


@pytest.mark.parametrize(
    ("name", "label_file", "options"),
    [
        ("Data2HM.csv", "targets.csv", {"sep": ";", "index_col": 0}),
        (ZELLER.format("feat"), ZELLER.format("label"), {"sep": "\t"}),
        ("GSE27174_series_matrix.txt.gz", None, {"sep": "\t", "comment": "!", "index_col": 0}),
    ],
)
def test_values_and_names_equal_those_of_pandas(shared_data, name, label_file, options):
    folder = shared_data / "formats"
    data = read_dataset(folder / name, label_file=label_file and folder / label_file)
    frame = pd.read_csv(folder / name, dtype=str, **options)
    numbers = frame.map(lambda text: float(text.replace(",", ".")))  # Python's parser is exact.
    assert (data.X == numbers.to_numpy().T).all()
    assert data.feature_names == tuple(map(str, frame.index))


def test_workbook_features_keep_their_names_across_rows_of_errors(shared_data):
    path = shared_data / "formats/ST000291.xlsx"
    data, sheets = read_dataset(path), pd.read_excel(path, sheet_name=None, engine="openpyxl")
    np.testing.assert_array_equal(
        data.X[:, :1500], sheets["features"].astype(float).T.values[:, :1500]
    )
    assert list(data.feature_names) == sheets["metaboliteNames"]["names"].str.strip().tolist()
    treatments = sheets["metadata"].set_index("ID")["Treatment"]
    assert data.y.tolist() == treatments[sheets["features"].columns].tolist()


def test_several_groupings_of_cells_need_a_setting(shared_data):
    pytest.importorskip("anndata")
    with pytest.raises(InputError, match=r"'bulk_labels'.*'phase'.*'louvain'.*700 samples"):
        read_dataset(shared_data / "formats" / PBMC)


def test_several_groupings_in_a_sample_sheet_need_a_setting(shared_data):
    folder = shared_data / "formats"
    with pytest.raises(InputError, match=r"'dex'.*'celltype'.*data\.label=dex"):
        read_dataset(folder / "airway_scaledcounts.csv", label_file=folder / "airway_metadata.csv")


@pytest.mark.parametrize(
    ("name", "place"),
    [
        ("mll", "mll/mll-leukemia.csv"),
        ("golub", "golub/golub-train.csv"),
        ("dlbcl", "dlbcl/DLBCL-Stanford.arff"),
    ],
)
def test_raw_study_files_read_as_the_public_sets(shared_data, monkeypatch, name, place):
    monkeypatch.setenv("SIMBENCH_DATA", str(shared_data))
    data, expected = read_dataset(shared_data / place), load_public(name)
    np.testing.assert_array_equal(data.X, expected.X[: len(data.X)])
    assert data.y.tolist() == expected.y[: len(data.X)].tolist()
    assert data.feature_names == expected.feature_names


def test_three_header_lines_and_three_annotation_columns(shared_data, monkeypatch):
    monkeypatch.setenv("SIMBENCH_DATA", str(shared_data))
    path, expected = shared_data / "hbc/nejm_brca_release.txt", load_public("hbc")
    with pytest.raises(InputError, match=r"'Sporadic/Meth.BRCA1'.*'s1321'"):
        read_dataset(path)
    with pytest.warns(SimbenchWarning, match="ImageCloneID"):
        data = read_dataset(path, ignore="s1321")
    assert (np.delete(expected.X, 16, axis=0) == data.X).all()
    assert data.feature_names == expected.feature_names
