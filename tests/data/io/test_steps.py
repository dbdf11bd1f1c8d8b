"""The steps of a read return new values, and leave what they are given as it was."""

from copy import deepcopy

import pytest

from simbench.data.io.guessing import label_column, layout, sample_sheet
from simbench.data.io.request import Request
from simbench.data.io.sheet import Sheet, TextCells
from simbench.data.io.spelling import MISSING, TEXT, without_r_mangling

TABLE = "id,status,a,b s1,ill,1.5,2 s2,ill,low,3 s3,well,2.5,4 s4,well,3.5,9"


def sheet_of(text):
    return Sheet.of(TextCells((line.split(",") for line in text.split()), "table"))


def state(samples):
    fields = {name: getattr(samples, name) for name in samples.__dataclass_fields__}
    return deepcopy(fields | {"body": samples.body.kinds.tolist()})


def test_missing_words_do_not_reach_the_original_sheet():
    sheet = sheet_of(TABLE)
    assert sheet.with_missing(["LOW"]).kinds[2, 2] == MISSING
    assert sheet.cells.kinds[2, 2] == TEXT


def test_settings_joins_and_choices_leave_their_input_unchanged():
    request = Request(ignore=["b", "s4"])
    ways = list(layout.both_ways(sheet_of(TABLE), set(), request).values())
    before = list(map(state, ways))

    assert ways[0].with_settings(request).left_out.keys() == {3}
    assert label_column.way_with_label(ways, "status").why
    joined = sample_sheet.join(ways, [sheet_of("id,arm s3,x s2,y s1,x")], request, required=True)
    assert joined.annotations["arm"] == ["x", "y", "x", ""]
    assert list(map(state, ways)) == before


@pytest.mark.parametrize(("name", "in_r"), [("1-a", "X1.a"), ("HLA-A", "HLA.A"), ("a b", "a.b")])
def test_a_name_and_its_form_in_r_agree(name, in_r):
    assert without_r_mangling(name) == without_r_mangling(in_r) != without_r_mangling("Xa")
