import pandas as pd
import pytest

from simbench.data.io import read_selections
from simbench.errors import InputError, SimbenchWarning


@pytest.mark.parametrize(
    "text",
    [
        "a,b,c\nb,d\n",
        "\ufeffa, b, c\r\n\r\nb , d,\r\n",
        "# top genes\na\tb\tc\nb\td\t\n",
        "a; b; c\nb;d",
        "sep=,\na,b,c\nb,d",
        "  a  b c \nb d\n",
        '"a" , "b","c"\n"b","d"\n',
        "['a', 'b', 'c']\n['b', 'd']\n",
        "['a' 'b' 'c']\n['b' 'd']\n",
    ],
)
def test_the_way_of_typing_changes_nothing(write, text):
    assert read_selections(write(text)) == [["a", "b", "c"], ["b", "d"]]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("mean radius,area\nmean radius\n", [["mean radius", "area"], ["mean radius"]]),
        ('"mean radius" area\n"a,b" c\n', [["mean radius", "area"], ["a,b", "c"]]),
        ("1,6-x\t5'-AMP\n1,6-x\tNA\n", [["1,6-x", "5'-AMP"], ["1,6-x", "NA"]]),
        ("a,b\n,\n[]\n", [["a", "b"], [], []]),
        ("a\nb\n", [["a"], ["b"]]),
    ],
)
def test_names_are_kept_whole(write, text, expected):
    assert read_selections(write(text)) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n\nc,d,c\n", r"Line 3 .*'c'"),
        ("a,b\nc d\n", r"commas.*line 2.*spaces"),
        ("a;b\nc,d\n", r"semicolons.*line 2.*commas"),
        ("a,b;c\na,d;c\n", r"line 1.*commas"),
        ('a,"b\nc,d\n', r"Line 1 .*quot"),
        ("\n# nothing\n", r"data\.csv"),
        (b"a,\xe9\n", "UTF-8"),
    ],
)
def test_a_fault_is_named(write, text, message):
    with pytest.raises(InputError, match=message):
        read_selections(write(text))


def test_names_that_differ_only_in_case_are_pointed_out(write):
    with pytest.warns(SimbenchWarning, match="'TP53', 'tp53'"):
        assert read_selections(write("TP53,a\ntp53,a\n"))[1] == ["tp53", "a"]


@pytest.mark.parametrize(
    "text",
    [
        '[1] "a" "b" "c"\n[1] "b" "d"\n',
        '[[1]]\n [1] "a" "b"\n [3] "c"\n\n[[2]]\n[1] "b" "d"\n',
        "$Fold1\n[1] a b c\n\n$Fold2\n[1] b d\n",
        'c("a", "b", "c")\nc("b", "d")\n',
        "{'a', 'b', 'c'}\n('b', 'd')\n",
    ],
)
def test_printed_vectors_are_read(write, text):
    assert read_selections(write(text)) == [["a", "b", "c"], ["b", "d"]]


RUNS = pd.DataFrame([["a", "b", "c"], ["a", "b", "d"], ["a", "c", "d"], ["b", "a", "c"]])
FOLDS = RUNS.set_axis([f"Fold{i}" for i in range(1, 5)])
PAIRS = RUNS.stack().droplevel(1).rename("picked").rename_axis("which")


@pytest.mark.parametrize(
    "text",
    [
        RUNS.to_csv(),
        RUNS.to_csv(index=False),
        RUNS.to_csv(header=False),
        RUNS[:2].to_csv(index=False),
        RUNS.add_prefix("V").to_csv(index=False, sep="\t"),
        RUNS.to_string(),
        FOLDS.to_csv(header=False),
        FOLDS.T.to_csv(index=False),
        PAIRS.to_csv(),
        PAIRS.to_csv(header=False),
        FOLDS.stack().droplevel(1).to_csv(header=False),
        RUNS.apply(list, axis=1).to_csv(index=False, header=False),
        "feature,score\na,0.5\nb,0.25\n",
        "run 1: a, b\nrun 2: a, c\n",
        "Index(['a', 'b'], dtype='object')\nIndex(['a', 'c'], dtype='object')\n",
    ],
)
def test_a_table_of_selections_is_refused(write, text):
    with pytest.raises(InputError, match="header"):
        read_selections(write(text))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "text", ["0,1,2\n0,1,3\n1,2,3\n", "x1,x2\nx2,x1\nx3,x1\n", "a,b\nc,d\ne,f\n"]
)
def test_numbered_or_disjoint_features_are_no_header(write, text):
    assert len(read_selections(write(text))) == 3


@pytest.mark.parametrize(
    "text",
    [
        "lasso,a,b\ntree,a,b\nsvm,a,c\n",
        "best,next\na,b\na,b\na,c\n",
        "a,b\na,NA\nb,NA\n",
        "a,b\na,c\n,\n",
    ],
)
def test_names_that_may_be_no_features_are_pointed_out(write, text):
    with pytest.warns(SimbenchWarning, match=r"data\.csv"):
        read_selections(write(text))
