"""Encodings, stray quotes and limits of text."""

import gzip

import pytest

from simbench.data.io import read_selections
from simbench.data.io.formats import opening
from simbench.errors import InputError

TEXT = "id,Größe\ns1,1.5\ns2,2\ns3,3\ns4,4\n"
SHEET = "id,status\ns1,übel\ns2,übel\ns3,gut\ns4,gut\n"


@pytest.mark.parametrize(("encoding", "nth"), [("cp1252", 0), ("utf-16", 1)])
def test_an_encoding_is_named_and_never_detected(write, told, offered, encoding, nth):
    files = (
        write(gzip.compress(TEXT.encode(encoding)), "d.csv.gz"),
        None,
        write(SHEET.encode(encoding)),
    )
    data, message = told(*files)
    assert data is None
    data, _ = told(*files, **offered(message, "encoding", nth))
    assert (data.feature_names, data.y[0]) == (("Größe",), "übel")


@pytest.mark.parametrize("encoding", ["klingon", "hex", ""])
def test_an_unknown_encoding_is_refused(write, told, encoding):
    assert "data.encoding" in told(write(TEXT), encoding=encoding)[1]


def test_selections_take_an_encoding(write, cli):
    path = write("é,b\né,c\n".encode("cp1252"))
    assert cli(f"stability {path} n_features=9")[0] == 2
    assert cli(f"stability {path} n_features=9 data.encoding=cp1252")[0] == 0


def test_stray_quotes_swallow_no_rows(write, told):
    text = 'class,x,x,y,y\n"g1,1.5,2,3,4\ng2,5,6,7,8\ng3",9,1,2,3\n'
    assert "Row 2 of data.csv" in told(write(text))[1]
    assert told(write(text.replace(",", "\t")))[0].feature_names == ('"g1', "g2", 'g3"')


def test_a_quoted_heading_may_span_lines(write, told):
    text = 'class,"a\n(mg)",b\nx,1.5,2\nx,2,3\ny,3,4\ny,4,6\n'
    assert told(write(text))[0].feature_names == ("a\n(mg)", "b")


@pytest.mark.parametrize("name", ["d.csv.gz", "d.arff.gz"])
@pytest.mark.parametrize(
    ("unit", "limit"),
    [(b"ab", "30,000,000 characters"), (b" \n", "1,100,000 blank"), (b"a\n", "10,000,000 lines")],
)
def test_endless_text_is_refused_before_its_end(write, told, name, unit, limit):
    path = write(gzip.compress(unit * 2**19) * 40 + b"damage that is never reached", name)
    assert limit in told(path)[1]
    assert limit in told(write(TEXT), label_file=path)[1]
    with pytest.raises(InputError, match=limit):
        read_selections(path)


def test_a_file_that_unpacks_too_far_is_refused(write, told):
    path = write(gzip.compress(b" " * 2**20 + b"\n") * 100 + b"never reached", "d.csv.gz")
    assert f"{opening.MAX_EXPANSION} times" in told(path)[1]
