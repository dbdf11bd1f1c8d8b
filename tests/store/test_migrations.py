import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import simbench
from simbench.store.database import Store
from simbench.store.migrations import MIGRATIONS, current_format


@pytest.fixture
def path(tmp_path):
    return Path(shutil.copy(Path(__file__).parent / "format_1/file/results.sqlite", tmp_path))


def state(path):
    with closing(sqlite3.connect(path)) as db:
        return db.execute("PRAGMA user_version").fetchone()[0], [
            *db.execute("SELECT sql FROM sqlite_master ORDER BY name")
        ]


def add_column(db):
    db.execute("ALTER TABLE fits ADD COLUMN extra TEXT")


def test_an_old_store_and_a_new_one_end_alike(path, monkeypatch):
    before, step = simbench.load_results(path).runs, current_format()
    monkeypatch.setitem(MIGRATIONS, step, add_column)
    assert simbench.load_results(path).runs.equals(before)
    Store(path.with_name("new.sqlite"))
    assert state(path) == state(path.with_name("new.sqlite"))
    assert state(path)[0] == step + 1


def test_an_interrupted_migration_changes_nothing(path, monkeypatch):
    def interrupted(db):
        raise KeyboardInterrupt

    before = state(path)
    monkeypatch.setitem(MIGRATIONS, current_format(), add_column)
    monkeypatch.setitem(MIGRATIONS, current_format(), interrupted)
    with pytest.raises(KeyboardInterrupt):
        Store(path)
    assert state(path) == before


def test_format_1_is_raised_only_for_writing_and_keeps_its_rows(path):
    before = simbench.load_results(path).runs
    assert state(path)[0] == 1
    Store(path)
    assert state(path)[0] == current_format()
    assert simbench.load_results(path).runs.equals(before)
