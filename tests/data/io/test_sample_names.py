"""Sample names that differ between the measurements and their sheet."""

import re

import pytest

NAMES = ["K1", "K2", "K10", "K11", "K1_b", "K3"]
Y = ["ill", "well", "ill", "well", "well", "ill"]
X = [[10.5 + i, 20.5 + 2 * i] for i in range(6)]


def matrix(*spellings, notes=()):
    """Return two genes in rows, with a block of samples for each way to spell their names."""
    header = ["gene", *notes, *(each.format(name) for each in spellings for name in NAMES)]
    rows = [
        [
            f"g{j}",
            *["900"] * len(notes),
            *(str(x[j] + 100 * b) for b in range(len(spellings)) for x in X),
        ]
        for j in range(2)
    ]
    return "".join(",".join(row) + "\n" for row in [header, *rows])


def sheet(spelling="{}"):
    lines = [f"{spelling.format(name)},{y}\n" for name, y in zip(NAMES, Y, strict=True)]
    return "sample,status\n" + "".join(reversed(lines))


def assert_whole(data):
    assert (data.X.tolist(), data.y.tolist(), data.feature_names) == (X, Y, ("g0", "g1"))


@pytest.mark.parametrize(
    "spelling",
    [
        "/data/run 2/{}.sorted.bam",
        r"E:\raw\{}.d",
        "Abundance: {}",
        "{}.mzXML Peak height",
        "sample_{}",
        "{}Aligned.out.bam",
        "{}-01A",
    ],
)
def test_a_name_within_a_longer_one_is_joined(write, told, spelling):
    for long, short in ((spelling, "{}"), ("{}", spelling)):
        data, message = told(write(matrix(long)), label_file=write(sheet(short), "s.csv"))
        assert_whole(data)
        assert message == ""
        assert re.search(r"(K\d).*\1", data.notes[0])  # An example of the matched pairs.
        assert data.sample_names == tuple(map(long.format, NAMES))


def test_two_blocks_of_samples_need_a_choice(write, told, offered):
    files = write(matrix("Area {}", "Norm Area {}")), "status", write(sheet(), "s.csv")
    data, message = told(*files)
    assert data is None
    assert "'Area K1', 'Norm Area K1'" in message
    assert_whole(told(*files, **offered(message, "ignore"))[0])
    files = write(matrix("{}-01", "{}-11")), *files[1:]
    assert told(*files, **offered(told(*files)[1], "ignore", 1))[0].X[0, 0] == 110.5


def test_a_name_that_holds_two_of_the_sheet_is_not_joined(write, told):
    data, message = told(write(matrix("K2/{}.raw")), "status", write(sheet(), "s.csv"))
    assert data is None
    assert re.search(r"'K2'.*'K2/K1.raw'", message)


def test_near_names_are_shown(write, told):
    data, message = told(write(matrix("{}.bam")), "status", write(sheet("{}.fq"), "s.csv"))
    assert data is None
    assert "'K1.fq' and 'K1.bam'" in message
    assert "data.ignore" not in message


def test_row_numbers_of_a_sheet_are_not_sought_within_names(write, told):
    text = "gene," + ",".join(f"m_{i}" for i in range(1, 7)) + "\ng,1.5,2,3,4,5,6\n"
    labels = ",name,status\n" + "".join(f"{i},q{i},{y}\n" for i, y in enumerate(Y))
    assert told(write(text), "status", write(labels, "s.csv"))[0] is None


def test_one_label_per_sample_works_once_the_rest_is_named(write, told):
    files = write(matrix("{}", notes=["Start", "Length"])), None, write("\n".join(Y), "y.txt")
    assert "data.ignore" in told(*files)[1]
    assert_whole(told(*files, ignore=["Start", "Length"])[0])


def test_rows_of_a_sheet_that_agree_are_one(write, told):
    lanes = "".join(f"{n},L{i},{y}\n" for n, y in zip(NAMES, Y, strict=True) for i in range(3))
    lanes = "Probe,lane,status\n" + lanes
    data, message = told(write(matrix("{}")), label_file=write(lanes, "s.csv"))
    assert_whole(data)
    assert (message, list(data.obs)) == ("", ["Probe", "status"])
    wrong = write(lanes.replace("K2,L1,well", "K2,L1,ill"), "s.csv")
    assert re.search(r"'K2'.*row 5.*row 6", told(write(matrix("{}")), "status", wrong)[1])


@pytest.mark.parametrize("order", [[1, 2, 3, 4, 5, 6], [1, 2, 6, 3, 4, 5]])
@pytest.mark.parametrize("n_listed", [6, 12])
@pytest.mark.parametrize("label", ["cancer", None])
def test_numbered_samples_that_each_have_a_column_of_calls(write, told, order, n_listed, label):
    genes = ["Factor Lsf-Id", "protein index", "Kinase (alt.)"]
    text = "Gene Description,Gene Accession Number," + ",".join(f"{i},call" for i in order) + "\n"
    for j, gene in enumerate(genes):
        text += f"{gene},M{j}_at," + ",".join(f"{i * 7 + j},{'AP'[i % 2]}" for i in order) + "\n"
    labels = "patient,cancer\n" + "".join(f"{i + 1},{Y[i % 6]}\n" for i in range(n_listed))
    data, _ = told(write(text), label, write(labels, "s.csv"))
    assert (data.feature_names, data.sample_names) == (tuple(genes), tuple(map(str, order)))
    assert data.X.tolist() == [[i * 7 + j for j in range(3)] for i in order]
    assert data.y.tolist() == [Y[i - 1] for i in order]
    data, _ = told(write(text), label, write(labels, "s.csv"), id_column="Gene Accession Number")
    assert data.feature_names == ("M0_at", "M1_at", "M2_at")


def test_id_column_names_the_samples(write, told):
    text = "a,tube,b\n" + "".join(f"{x[0]},{90 - 7 * i},{x[1]}\n" for i, x in enumerate(X))
    labels = "tube,status\n" + "".join(f"{90 - 7 * i},{Y[i]}\n" for i in (3, 1, 0, 5, 2, 4))
    data, message = told(write(text), "status", write(labels, "s.csv"), id_column="tube")
    assert (data.X.tolist(), data.y.tolist(), message) == (X, Y, "")
    assert data.sample_names[:2] == ("90", "83")
    assert "'tube'" in told(write(text), "a", id_column="tub")[1]


def test_id_column_chooses_among_the_columns_of_a_sheet(write, told):
    rows = zip(NAMES[::-1], NAMES, Y, strict=True)
    labels = write("mate,self,status\n" + "".join(",".join(row) + "\n" for row in rows), "s.csv")
    data, message = told(write(matrix("{}")), "status", labels)
    assert data is None
    assert "data.id_column" in message
    assert_whole(told(write(matrix("{}")), "status", labels, id_column="self")[0])
