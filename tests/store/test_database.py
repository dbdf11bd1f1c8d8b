import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import arrays
from hypothesis.strategies import integers

from simbench.store.database import Store
from simbench.store.records import Fit, WorkResult, pack, unpack

FORMAT_1 = Path(__file__).parent / "format_1/mixed"


@pytest.fixture
def folder(tmp_path):
    return Path(shutil.copytree(FORMAT_1, tmp_path / "out"))


def make_newer(path):
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA user_version = 99")


def make_foreign(path):
    path.unlink()
    with closing(sqlite3.connect(path)) as db:
        db.execute("CREATE TABLE patients (name)")


def scramble(path):
    content = path.read_bytes()
    path.write_bytes(content[:8192] + b"\xff" * 16384 + content[8192 + 16384 :])


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (make_newer, "newer"),
        (make_foreign, "no simbench store"),
        (scramble, "damaged"),
        (
            lambda path: path.write_text("not a database at all, but long enough to be read"),
            "damaged",
        ),
        (lambda path: path.write_bytes(path.read_bytes()[:10_000]), "damaged"),
    ],
)
@pytest.mark.parametrize("line", ["experiment=quick selectors=anova output=out", "report out"])
def test_a_store_that_cannot_be_read_is_left_as_it_is(folder, cli, spoil, message, line):
    spoil(folder / "results.sqlite")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    status, _, err = cli(line)
    assert status == 2
    assert message in err
    assert err.count("\n") == 1
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_a_fit_that_is_ok_is_never_replaced_but_a_failure_is():
    store = Store()
    for fit in (
        Fit("failed", "first"),
        Fit("ok", "second"),
        Fit("failed", "third"),
        Fit("ok", "last"),
    ):
        store.save(
            [WorkResult("task", fit, error=fit.message if fit.status == "failed" else None)], 1
        )
        assert len(list(store.fits(["task"]))) == 1
        assert ("task" in store.errors()) == (fit.message == "first")
    assert dict(store.fits(["task"]))["task"].message == "second"


@given(arrays(np.int64, integers(0, 30), elements=integers(0, 200_000)))
def test_packing_loses_no_index(values):
    assert unpack(pack(values)).tolist() == values.tolist()
