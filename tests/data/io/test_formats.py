import datetime
import gzip
import sys

import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy import sparse
from scipy.io import savemat

from simbench.data import read_dataset
from simbench.errors import InputError, SimbenchWarning

X = np.array([[1.5, 0, 0.1 + 0.2], [2, 6, np.nan], [3, 7, 1.234], [4, 0, 9]])
Y = ["ill", "ill", "well", "well"]
FRAME = pd.DataFrame(X, index=["s1", "s2", "s3", "s4"], columns=["a", "b", "c"])
GCT = "#1.2\n2\t4\nName\tDescription\ts1\ts2\ts3\ts4\ng1\tna\t1\t2\t3\t4\ng2\t\t5\t6\t\t8\n"
ARFF = """% A comment
@RELATION r
@attribute 'gene a' numeric
@attribute flag {0,1}
@attribute class { 'type a', b }
@data
1.5,0,'type a'
?,1,'type a'
3,1,b
4,0,b
"""


def assert_is_the_frame(data, names=("a", "b", "c")):
    np.testing.assert_allclose(data.X, X, rtol=1e-15)
    assert (data.y.tolist(), data.feature_names) == (Y, names)


@pytest.fixture
def workbook(tmp_path):
    def save(**sheets):
        book = openpyxl.Workbook()
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return save


def test_geo_characteristics_are_matched_by_key(write):
    text = (
        '!Series_title\t"t"\n'
        '!Sample_characteristics_ch1\t"age: 40"\t"status: ill"\t"age: 50"\t"status: ill"\n'
        '!Sample_characteristics_ch1\t"status: well"\t""\t"status: well"\t""\n'
        '!series_matrix_table_begin\n"ID_REF"\t"G1"\t"G2"\t"G3"\t"G4"\n1\t1\t2\tnull\t4\n'
    )
    data = read_dataset(write(text + "!series_matrix_table_end\n", "g.txt"), "status")
    assert data.y.tolist() == ["well", "ill", "well", "ill"]
    np.testing.assert_array_equal(data.X.T, [[1, 2, np.nan, 4]])
    with pytest.raises(InputError, match="!series_matrix_table_end"):
        read_dataset(write(text, "g.txt"), "status")


def test_a_blank_tail_is_no_gene_but_a_third_gene_is_an_error(write):
    classes = write("4 2 1\n# AML ALL\n0 0 1 1\n", "c.cls")
    data = read_dataset(write(GCT + "\t\t\t\t\t\n" * 2, "d.gct"), label_file=classes)
    assert (data.X.shape, data.y.tolist()) == ((4, 2), ["AML", "AML", "ALL", "ALL"])
    with pytest.raises(InputError, match=r"2 genes.*4 samples.*3 genes"):
        read_dataset(write(GCT + "g3\tna\t1\t1\t1\t1\n", "d.gct"), label_file=classes)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("5 2 1\n# a b\n0 0 1 1\n", r"5 samples.*2 classes.*4 labels"),
        ("5 2 1\n# a b\n0 0 1 1 1\n", r"c\.cls.*d\.gct"),
        ("5 2 1\n# a b\nb a a b b\n", r"c\.cls.*d\.gct"),
        ("3 2 1\n# a b\n0 1 1\n", r"c\.cls.*d\.gct"),
        ("#numeric\n#dose\n1 2 3 4\n", "#numeric"),
    ],
)
def test_a_cls_file_must_fit(write, text, message):
    with pytest.raises(InputError, match=message):
        read_dataset(write(GCT, "d.gct"), label_file=write(text, "c.cls"))


def test_gct_3_holds_its_own_labels(write):
    text = GCT.replace("#1.2\n2\t4", "#1.3\n2\t4\t1\t1").replace("g1", "kind\tna\ta\ta\tb\tb\ng1")
    data = read_dataset(write(text, "d.gct"))
    assert (data.y.tolist(), data.feature_names) == (list("aabb"), ("g1", "g2"))


def test_arff_labels_lose_their_quotes_and_padding(write):
    for path in (write(ARFF, "d.arff"), write(gzip.compress(ARFF.encode()), "d.arff.gz")):
        data = read_dataset(path)
        assert data.y.tolist() == ["type a", "type a", "b", "b"]
        assert data.feature_names == ("gene a", "flag")
        np.testing.assert_array_equal(data.X.T, [[1.5, np.nan, 3, 4], [0, 1, 1, 0]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (ARFF.replace("3,1,b", "3,1,c"), r"'c'.*'class'"),
        (ARFF.replace("3,1,b", "3,1,b,7"), r"Line 9 .*4 values.*3 attributes"),
        (ARFF.replace("3,1,b", "3,1"), r"Line 9 .*2 values"),
        (ARFF.replace("3,1,b", "x,1,b"), "'x'"),
    ],
)
def test_arff_faults(write, text, message):
    with pytest.raises(InputError, match=message):
        read_dataset(write(text, "d.arff"))


@pytest.mark.parametrize("header", ["a\tw\tkind\nc\tc\td\n\tmeta\tclass\n", "C#a\tmC#w\tcD#kind\n"])
def test_orange_roles(write, header):
    data = read_dataset(write(header + "1.5\t9\t0\n2\t8\t0\n3\t9\t1\n4\t7\t1\n", "d.tab"))
    assert (data.feature_names, data.y.tolist()) == (("a",), list("0011"))


def test_parquet_in_both_orientations(tmp_path):
    path, sheet = tmp_path / "d.parquet", tmp_path / "sheet.parquet"
    FRAME.assign(status=pd.Categorical(Y)).to_parquet(path)
    assert_is_the_frame(read_dataset(path))
    FRAME.T.to_parquet(path)
    pd.DataFrame({"status": Y}, index=FRAME.index)[::-1].to_parquet(sheet)
    assert_is_the_frame(read_dataset(path, label_file=sheet))


def test_mat_orientation_follows_the_labels(tmp_path):
    path, labels = tmp_path / "d.mat", np.array(Y, dtype=object)
    savemat(path, {"X": sparse.csc_matrix(X), "Y": labels})
    assert_is_the_frame(read_dataset(path), ("x0", "x1", "x2"))
    savemat(path, {"data": X.T, "kind": labels, "genes": np.array(list("abc"), dtype=object)})
    assert_is_the_frame(read_dataset(path, "kind"))
    assert_is_the_frame(read_dataset(path))
    savemat(path, {"one": X, "two": np.eye(4), "Y": labels})
    with pytest.raises(InputError, match=r"'one', 'two'.*data\.sheet"):
        read_dataset(path)
    with pytest.raises(InputError, match=r"data\.orientation=rows.*data\.orientation=columns"):
        read_dataset(path, sheet="two")


def test_h5ad_with_a_sparse_matrix(tmp_path):
    anndata = pytest.importorskip("anndata")
    obs = pd.DataFrame({"status": pd.Categorical(Y)}, index=FRAME.index.astype(object))
    var = pd.DataFrame(index=FRAME.columns.astype(object))
    with anndata.settings.override(allow_write_nullable_strings=True):
        anndata.AnnData(sparse.csr_matrix(X), obs, var).write_h5ad(tmp_path / "d.h5ad")
    assert_is_the_frame(read_dataset(tmp_path / "d.h5ad"))


def test_h5ad_without_its_extra(write, monkeypatch):
    monkeypatch.setitem(sys.modules, "anndata", None)
    with pytest.raises(InputError, match=r"simbench-fs\[h5ad\]"):
        read_dataset(write("x", "d.h5ad"))


def test_a_workbook_with_labels_on_another_sheet(tmp_path):
    with pd.ExcelWriter(tmp_path / "d.xlsx") as book:
        pd.DataFrame({"status": Y}, index=FRAME.index)[::-1].to_excel(book, sheet_name="who")
        FRAME.T.to_excel(book, sheet_name="values", startrow=3, startcol=2)
    assert_is_the_frame(read_dataset(tmp_path / "d.xlsx"))


def test_rival_sheets_take_a_setting(workbook):
    rows = [["class", "a"], ["x", 1.5], ["x", 2], ["y", 3], ["y", 4]]
    path = workbook(raw=rows, scaled=[*rows, ["y", 5]])
    with pytest.raises(InputError, match=r"'raw', 'scaled'.*data\.sheet"):
        read_dataset(path)
    assert len(read_dataset(path, sheet="Scaled").X) == 5


def test_gene_names_that_a_workbook_made_dates(workbook):
    rows = [["class", "x", "x", "y", "y"], [datetime.date(2024, 3, 1), 1, 2, 3, 4]]
    with pytest.warns(SimbenchWarning, match="dates"):
        data = read_dataset(workbook(genes=[*rows, ["TP53", 5, 6, 7, 8]]))
    assert data.feature_names == ("2024-03-01", "TP53")


def test_a_stored_number_is_never_read_as_thousands(workbook):
    path = workbook(one=[["class", "a"], ["x", 1.234], ["x", "2,5"], ["y", 3], ["y", 4]])
    with pytest.raises(InputError, match=r"points.*commas"):
        read_dataset(path)


@pytest.mark.parametrize(
    "ending", ["xlsx", "xls", "parquet", "mat", "h5ad", "csv.gz", "arff", "gct"]
)
def test_a_damaged_file_gives_a_message(write, ending):
    with pytest.raises(InputError, match=rf"d\.{ending}"):
        read_dataset(write("not what the ending says\n" * 9, f"d.{ending}"))


@pytest.mark.parametrize(
    ("line", "first", "doubtful"),
    [
        ("normal normal tumor tumor", "Normal", False),
        ("0 0 1 1", "Tumor", False),
        ("1 1 2 2", "Tumor", False),
        ("1 1 0 0", "Normal", True),
        ("2 2 1 1", "Tumor", True),
        ("n n t t", "Tumor", True),
        ("normal normal tumour tumour", "Normal", True),
    ],
)
def test_cls_labels_find_their_names(write, told, line, first, doubtful):
    classes = write(f"4 2 1\n# Tumor Normal\n{line}\n", "c.cls")
    data, message = told(write(GCT, "d.gct"), label_file=classes)
    assert (data.y[0], set(data.y), "GSEA" in message) == (first, {"Tumor", "Normal"}, doubtful)


@pytest.mark.parametrize("description", ['"5 prime', '"big" gene', '3" end'])
def test_a_quote_within_a_description_is_text(write, told, description):
    text = GCT.replace("na", description).replace("g2\t", 'g2\tx"')
    data, _ = told(write(text, "d.gct"), label_file=write("a\na\nb\nb\n"))
    assert data.feature_names == ("g1", "g2")
    text = (
        f'!Series_title\t"{description}"\n!Sample_title\t"{description}"\t"{description}"\t"b"\t"b"\n'
        '"ID_REF"\t"G1"\t"G2"\t"G3"\t"G4"\n"p"\t1\t2\t3\t4\n!series_matrix_table_end\n'
    )
    assert told(write(text), "title")[0].y.tolist() == [description] * 2 + ["b"] * 2


def test_arff_as_weka_takes_it(write, told):
    text = """@relation\tr % made by hand
@attribute\t"a a"\tINTEGER % a count
@attribute class{x,'no relapse', bénin}
@attribute code string
@attribute seen date "yyyy"
@attribute '5% \\'b\\'' real
@attribute sex {f,m}
@data
1.5,x,11,2001,7,f % first
2, 'no relapse', '12', 2002, ?, m
{0 3, 2 13, 5 m}
% between
4\t"no relapse"\t14\t2004\t9\tf
{1 bénin, 4 2}
6,bénin,16,2006,1,m
"""
    data, _ = told(write(text, "d.arff"))
    assert data.y.tolist() == ["x", "no relapse"] * 2 + ["bénin"] * 2
    assert data.feature_names == ("a a", "5% 'b'")
    np.testing.assert_array_equal(data.X.T, [[1.5, 2, 3, 4, 0, 6], [7, np.nan, 0, 9, 2, 1]])


@pytest.mark.parametrize(
    "header",
    [
        "a\tcode\tnote\tkind\nc\tstring\tc\t0 1\ndesc=heat\\ shock\t\tm\tclass\n",
        "a\tS#code\tm#note\tc#kind\n",
    ],
)
def test_orange_columns_are_what_they_are_declared(write, told, header):
    rows = "1.5\t11\t5\t0\n2\t17\t6\t0\n3\t12\t6\t1\n4\t19\t5\t1\n5\t13\t5\t~\n"
    data, _ = told(write(header + rows, "d.tab"))
    assert (data.feature_names, data.y.tolist()) == (("a",), list("0011"))


def test_a_hidden_sheet_is_read_only_if_it_is_named(workbook, told):
    rows = [["class", "a"], ["x", 1.5], ["x", 2], ["y", 3], ["y", 4]]
    book = openpyxl.load_workbook(path := workbook(old=rows + rows[1:] * 5, new=rows))
    book["old"].sheet_state = "hidden"
    book.save(path)
    assert (len(told(path)[0].y), len(told(path, sheet="old")[0].y)) == (4, 24)


def test_h5ad_layers_and_declared_labels(tmp_path, told, offered):
    anndata = pytest.importorskip("anndata")
    path, y = tmp_path / "d.h5ad", ["1,0", "1,0", "1,1", "1,1"]
    obs = pd.DataFrame({"cluster": pd.Categorical(y)}, index=FRAME.index.astype(object))
    var = pd.DataFrame(index=FRAME.columns.astype(object))

    def save(X=None, **layers):
        data = anndata.AnnData(X, obs, var, layers=layers)
        if X is not None:
            data.raw = anndata.AnnData(sparse.csr_matrix(3 * X[:, :2]), obs, var[:2])
        with anndata.settings.override(allow_write_nullable_strings=True):
            data.write_h5ad(path)

    save(counts=X)
    assert (told(path)[0].y.tolist(), told(path)[0].X[0, 0]) == (y, 1.5)
    save(counts=sparse.csr_matrix(X), scaled=2 * X)
    assert told(path, **offered(told(path)[1], "layer"))[0].X[0, 0] == 1.5
    save(X, scaled=2 * X)
    assert [told(path, layer=name)[0].X[0, 0] for name in (None, "scaled", "raw")] == [1.5, 3, 4.5]


@pytest.mark.parametrize("name", ["d.libsvm", "d.txt"])
def test_libsvm(write, told, name):
    data, _ = told(write("# by hand\n+1 1:1.5 3:2\n-1 2:4\n+1 1:1e-1\n-1 3:7 # last\n", name))
    assert (data.feature_names, data.y.tolist()) == (("1", "2", "3"), ["1", "-1"] * 2)
    assert data.X.tolist() == [[1.5, 0, 2], [0, 4, 0], [0.1, 0, 0], [0, 0, 7]]


@pytest.mark.parametrize(
    ("start", "name"),
    [
        ("^DATABASE = Geo\n!Database_name = x\n", "GEO SOFT"),
        ("%%MatrixMarket matrix coordinate\n", "Matrix Market"),
        ("##fileformat=VCFv4.2\n", "VCF"),
        ('{\n "id": null,\n', "JSON"),
        ("<!DOCTYPE html>\n", "HTML"),
    ],
)
def test_a_format_that_is_not_read_is_named(write, told, start, name):
    assert name in told(write(start + "a\t1\nb\t2\n", "d.txt"))[1]


def test_a_numeric_arff_class_has_one_spelling(write):
    text = (
        "@relation r\n@attribute class real\n@attribute a real\n@data\n1.0,5\n1,6\n2.0,7\n2.0,9\n"
    )
    with pytest.warns(SimbenchWarning, match=r"'1(\.0)?'.*'1(\.0)?'"):
        assert read_dataset(write(text, "d.arff")).y.tolist() == list("1122")
