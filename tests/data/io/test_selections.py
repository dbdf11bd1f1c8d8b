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
        ("a,b\n\nc,d,c\n", "Line 3 of data.csv names 'c' more than once"),
        ("a,b\nc d\n", "by commas, but line 2 has spaces"),
        ("a;b\nc,d\n", "by semicolons, but line 2 has commas"),
        ("a,b;c\na,d;c\n", "line 1 has commas"),
        ('a,"b\nc,d\n', "Line 1 .* quotation mark"),
        ("\n# nothing\n", "no selections"),
        (b"a,\xe9\n", "UTF-8"),
    ],
)
def test_a_fault_is_named(write, text, message):
    with pytest.raises(InputError, match=message):
        read_selections(write(text))


def test_names_that_differ_only_in_case_are_pointed_out(write):
    with pytest.warns(SimbenchWarning, match="'TP53', 'tp53'"):
        assert read_selections(write("TP53,a\ntp53,a\n"))[1] == ["tp53", "a"]
