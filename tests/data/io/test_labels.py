"""Which labels are classes, and which mean that there is none."""

import re

import pytest


def table(*labels):
    return "id,status,a\n" + "".join(f's{i},"{y}",{i % 3}.5\n' for i, y in enumerate(labels * 2))


@pytest.mark.parametrize(
    "word",
    [
        *["[Not Available]", "[Discrepancy]", "Not applicable", "not collected", "Unknown"],
        *["missing: control sample", ".", "~", "--", "-9", "-666", "-999.0", "#REF!"],
    ],
)
def test_a_word_for_no_label_is_no_class_unless_it_is_named(write, told, offered, word):
    path = write(table("1", "2", word))
    data, message = told(path, "status")
    assert (data.y.tolist(), data.sample_names) == (list("1212"), ("s0", "s1", "s3", "s4"))
    data, message = told(path, "status", **offered(message, "classes"))
    assert (len(data.y), len(set(data.y)), message) == (6, 3, "")


def test_the_cure_is_offered_when_one_class_is_left(write, told, offered):
    path = write(table("known", "unknown"))
    data, message = told(path, "status")
    assert data is None
    assert set(told(path, "status", **offered(message, "classes"))[0].y) == {"known", "unknown"}


def test_a_doubtful_word_is_a_class_until_it_is_called_missing(write, told, offered):
    path = write(table("ill", "well", "NULL"))
    data, message = told(path, "status")
    assert len(data.y) == 6
    assert set(told(path, "status", **offered(message, "missing"))[0].y) == {"ill", "well"}


def test_missing_takes_numbers_and_words(write, told):
    path = write(table("1", "2", "-1", "Tbd").replace("0.5", "-1.0", 1))
    data, _ = told(path, "status", missing=[-1, "tbd"])
    assert (data.y.tolist(), str(data.X[0, 0])) == (list("1212"), "nan")
    assert any(re.search(r"data\.missing.*\b1 measurement", note) for note in data.notes)


def test_a_missing_code_among_true_values_is_pointed_out(write, told):
    path = write(table("1", "2", "0").replace("0.5", "0").replace(".5", ""))
    assert "data.classes" in told(path, "status", missing=0)[1]
    assert told(path, "status", classes=[1, 2])[0].X.ravel().tolist() == [0, 1, 0, 1]


def test_classes_keeps_only_those_named(write, told):
    path = write(table("ill", "well", "other", "1"))
    data, message = told(path, "status", classes=["ILL", 1])
    assert (data.y.tolist(), message) == (["ill", "1"] * 2, "")
    assert "'well'" in told(path, "status", classes=["ill", "wel"])[1]


def test_a_class_of_one_can_be_left_out(write, told, offered):
    path = write(table("ill, early", "well") + "s9,odd,1\n")
    data, _ = told(path, "status", **offered(told(path, "status")[1], "classes"))
    assert data.y.tolist() == ["ill, early", "well"] * 2


@pytest.mark.parametrize("labels", [("Aa", "aa", "AA"), ("Mut", "mut", "wt")])
def test_spellings_can_be_kept_apart(write, told, offered, labels):
    path = write(table(*labels))
    data, message = told(path, "status", **offered(told(path, "status")[1], "classes"))
    assert (data.y.tolist(), message) == ([*labels] * 2, "")


def test_labels_lose_a_needless_zero_only_if_all_do(write, told):
    assert set(told(write(table("1,0", "1,1")), "status")[0].y) == {"1,0", "1,1"}
    assert set(told(write(table("1.0", "2.0")), "status")[0].y) == {"1", "2"}
