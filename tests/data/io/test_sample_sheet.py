import re

import numpy as np
import pandas as pd
import pytest

import simbench
from simbench.data import read_dataset
from simbench.errors import InputError, SimbenchWarning

COLUMNS = "gene,s1,s2,s3,s4\ng1,1.5,2,3,4\ng2,5,6,7,8\n"
ROWS = "id,g1,g2\ns1,1.5,5\ns2,2,6\ns3,3,7\ns4,4,8\n"
UNNAMED = "g1,g2\n1.5,5\n2,6\n3,7\n4,8\n"
SHEET = "name,status\ns3,well\ns1,ill\ns4,well\ns2,ill\n"
EXPECTED = [[1.5, 5], [2, 6], [3, 7], [4, 8]], ["ill", "ill", "well", "well"]


@pytest.fixture
def read(write):
    def read(matrix, sheet, label=None, **options):
        data = read_dataset(write(matrix), label, write(sheet, "sheet.csv"), **options)
        assert data.feature_names == ("g1", "g2")
        return data.X.tolist(), data.y.tolist()

    return read


@pytest.mark.parametrize("matrix", [COLUMNS, ROWS])
@pytest.mark.parametrize(
    "sheet",
    [
        SHEET,
        SHEET.split("\n", 1)[1],
        SHEET.replace("\ns", "\nS"),
        SHEET + "s9,well\n" + "s1,ill\n",
        SHEET.replace("status\n", "status\ns0,ill\n"),
        "Exported,today\n\n" + SHEET,
        "name,s3,s1,s4,s2\nstatus,well,ill,well,ill\n",
        ",status,name\n0,well,s3\n1,ill,s1\n2,well,s4\n3,ill,s2\n",
        "status\ns3\twell\ns1\till\ns4\twell\ns2\till\n",
    ],
)
def test_labels_are_joined_by_name(read, matrix, sheet):
    assert read(matrix, sheet) == EXPECTED


def test_row_numbers_on_both_sides_do_not_outvote_names(read):
    matrix = ",id,g1,g2\n0,s1,1.5,5\n1,s2,2,6\n2,s3,3,7\n3,s4,4,8\n"
    sheet = ",id,status\n0,s3,well\n1,s1,ill\n2,s4,well\n3,s2,ill\n"
    assert read(matrix, sheet) == EXPECTED


@pytest.mark.parametrize("matrix", [COLUMNS, ROWS])
@pytest.mark.parametrize("prefix", ["", "10"])
def test_numeric_names_are_names(read, matrix, prefix):
    matrix, sheet = (re.sub(r"s(?=\d)", prefix, text) for text in (matrix, SHEET))
    assert read(matrix, sheet) == EXPECTED


def test_names_that_r_has_rewritten_still_match(read):
    assert read(COLUMNS.replace("s", "X7."), SHEET.replace("\ns", "\n7-")) == EXPECTED


def test_feature_names_may_stand_in_any_column(read):
    with pytest.warns(SimbenchWarning, match=r"\b1 column"):
        assert read("n,s1,s2,s3,s4,gene\n1,1.5,2,3,4,g1\n2,5,6,7,8,g2\n", SHEET) == EXPECTED


def test_gene_annotations_and_unlisted_samples_are_left_out_by_name(read):
    matrix = "gene,chr,length,s1,s2,s3,s4,s5\ng1,X,900,1.5,2,3,4,0\ng2,7,1200,5,6,7,8,0\n"
    with pytest.warns(SimbenchWarning, match="'chr', 'length', 's5'"):
        assert read(matrix, SHEET) == EXPECTED


def test_a_copy_of_the_label_is_no_feature(read):
    matrix = "id,g1,g2,status\ns1,1.5,5,0\ns2,2,6,0\ns3,3,7,1\ns4,4,8,1\n"
    assert read(matrix, SHEET, "status") == EXPECTED


@pytest.mark.parametrize("matrix", [COLUMNS, ROWS, UNNAMED])
@pytest.mark.parametrize(
    "sheet", ["status\nill\nill\nwell\nwell\n", "ill\nill\nwell\nwell", "ill,ill,well,well"]
)
def test_labels_without_names_are_joined_by_position(read, matrix, sheet):
    assert read(matrix, sheet) == EXPECTED


def test_a_sheet_per_patient_gives_labels_and_groups(write):
    matrix = write("patient,g1\np1,1.5\np2,2\np1,3\np2,4\n")
    sheet = write("patient,status\np2,ill\np1,well\n", "sheet.csv")
    data = read_dataset(matrix, "status", sheet, group="patient")
    assert data.y.tolist() == ["well", "ill", "well", "ill"]
    assert data.groups.tolist() == ["p1", "p2", "p1", "p2"]


@pytest.mark.parametrize(
    ("matrix", "sheet", "message"),
    [
        (COLUMNS, SHEET.replace("\ns", "\nt"), r"sheet.csv.*'name', '(t|10)3'.*data.csv"),
        (ROWS, SHEET.replace("\ns", "\n10"), r"sheet.csv.*'name', '(t|10)3'.*data.csv"),
        (
            re.sub(r"\ns", "\n", ROWS),
            SHEET.replace("\ns", "\n10"),
            r"sheet.csv.*'name', '(t|10)3'.*data.csv",
        ),
        (ROWS, SHEET + "s1,well\n", r"'s1'.*row 3.*row 6"),
        (UNNAMED, "ill\nill\nwell\nwell\nwell\n", r"\b5 lines.*\b4 (rows|columns)"),
        (COLUMNS + "g3,1,1,1,1\ng4,2,2,2,2\n", "ill\nill\nwell\nwell\n", "data.orientation"),
        (ROWS, " \n", r"data\.label_file"),
    ],
)
def test_a_sheet_that_does_not_fit_is_refused(read, matrix, sheet, message):
    with pytest.raises(InputError, match=message):
        read(matrix, sheet)


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("index", [True, False])
@pytest.mark.parametrize("n_features", [5, 12])
def test_the_default_numbering_of_pandas_is_no_name(write, header, index, n_features):
    X, y = np.random.default_rng(0).normal(size=(8, n_features)), [0, 1, 1, 0] * 2
    matrix = write(pd.DataFrame(X).to_csv(header=header, index=False))
    sheet = write(pd.Series(y, name="y").to_csv(header=header or index, index=index), "y.csv")
    data = read_dataset(matrix, label_file=sheet)
    assert (data.X.tolist(), data.y.astype(int).tolist()) == (X.tolist(), y)


@pytest.mark.parametrize(
    ("heading", "in_matrix", "in_sheet"),
    [
        ("", ["0", "1", "2", "3"], ["2", "0", "3", "1"]),
        ("", ["3", "1", "0", "2"], ["0", "3", "2", "1"]),
        ("Kennung", ["41", "23", "17", "35"], ["17", "41", "35", "23"]),
        ("id", ["007", "008", "009", "010"], ["9", "7", "10", "8"]),
    ],
)
def test_numbers_that_name_the_samples(read, heading, in_matrix, in_sheet):
    def renamed(text, names):
        lines = zip([heading, *names], text.splitlines(), strict=True)
        return "".join(f"{name},{line.partition(',')[2]}\n" for name, line in lines)

    assert read(renamed(ROWS, in_matrix), renamed(SHEET, in_sheet)) == EXPECTED


def test_names_and_annotations_follow_their_rows(tmp_path):
    (tmp_path / "x.csv").write_text(
        "id,site,g1,g2\ns1,a,1.5,2\ns2,b,3,4.5\ns3,a,5.5,6\ns4,b,7,8.5\ns5,b,9,1.5\n"
    )
    (tmp_path / "sheet.csv").write_text(
        "id,status,age\ns5,ill,55\ns4,ill,44\ns3,,33\ns2,well,22\ns1,well,11\n"
    )
    with pytest.warns(simbench.SimbenchWarning, match="'s3'"):
        data = simbench.read_dataset(tmp_path / "x.csv", "status", tmp_path / "sheet.csv")
    some = data.take_rows(np.array([3, 0, 0]))
    assert some.sample_names == tuple(some.obs.index) == ("s5", "s1", "s1")
    assert some.obs[["site", "age"]].to_numpy().tolist() == [["b", "55"], ["a", "11"], ["a", "11"]]
    assert some.X[:, 0].tolist() == [9, 1.5, 1.5]
