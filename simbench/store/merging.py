"""Add one store's rows to another's."""

import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path, PurePath
from urllib.parse import quote

import numpy as np

from simbench.store.faults import explain, when_unlocked
from simbench.store.records import FIT_COLUMNS, Description, unpack

# Scores may differ in their last digits between machines. What was chosen may not.
_CONFLICTS = """CREATE TEMP TABLE conflicts AS
    SELECT task AS key FROM main.fits AS a JOIN other.fits AS b USING (task)
    WHERE a.status = 'ok' AND b.status = 'ok'
        AND (differ(a.ranking, b.ranking) OR differ(a.natural_subset, b.natural_subset))
    UNION SELECT task FROM main.accuracies AS a
    JOIN other.accuracies AS b USING (task, classifier, k)
    WHERE abs(a.value - b.value) > 1e-6 * max(1, abs(a.value))
        OR (a.value IS NULL) != (b.value IS NULL)
    UNION SELECT key FROM main.descriptions AS a JOIN other.descriptions AS b USING (key)
    WHERE checksum(a.description) != checksum(b.description)"""
_STEPS = (
    "INSERT OR IGNORE INTO main.studies (study) SELECT study FROM other.studies ORDER BY id",
    """CREATE TEMP TABLE ids AS SELECT b.id AS study, a.id AS new
        FROM other.studies AS b JOIN main.studies AS a ON a.study = b.study""",
    # The other store's success replaces a failure, and never the other way round.
    """CREATE TEMP TABLE succeeded AS SELECT task AS key FROM main.fits WHERE status = 'ok'
        UNION SELECT key FROM main.descriptions""",
    """DELETE FROM main.errors WHERE key NOT IN (SELECT key FROM succeeded) AND key IN
        (SELECT task FROM other.fits WHERE status = 'ok'
        UNION SELECT key FROM other.descriptions)""",
    """DELETE FROM main.fits WHERE status != 'ok'
        AND task IN (SELECT task FROM other.fits WHERE status = 'ok')""",
    "DELETE FROM main.tracebacks WHERE key NOT IN (SELECT key FROM main.errors)",
    f"INSERT OR IGNORE INTO main.fits ({FIT_COLUMNS}, study) "
    f"SELECT {FIT_COLUMNS}, new FROM other.fits JOIN ids USING (study)",
    """INSERT OR IGNORE INTO main.accuracies SELECT task, classifier, k, value FROM other.accuracies
        WHERE task NOT IN (SELECT key FROM conflicts)""",
    "INSERT OR IGNORE INTO main.later_work SELECT task, new FROM other.later_work JOIN ids USING "
    "(study)",
    "INSERT OR IGNORE INTO main.descriptions SELECT key, description FROM other.descriptions",
    "INSERT OR IGNORE INTO main.errors SELECT key, message FROM other.errors WHERE key NOT IN "
    "(SELECT key FROM succeeded)",
    "INSERT OR IGNORE INTO main.tracebacks SELECT key, text FROM other.tracebacks",
    """INSERT INTO main.tables SELECT hash, part, bytes FROM other.tables
        WHERE hash NOT IN (SELECT hash FROM main.tables)""",
)


def absorb(db: sqlite3.Connection) -> list[str]:
    """Add the attached store `other`, and return the keys under which it has another result.

    Those keep the result that they had. The caller holds the transaction.
    """
    db.create_function("differ", 2, _differ)
    db.create_function("checksum", 1, lambda blob: Description.from_bytes(blob).checksum)
    for statement in (_CONFLICTS, *_STEPS):
        db.execute(statement)
    conflicts = [key for (key,) in db.execute("SELECT key FROM conflicts")]
    for table in ("conflicts", "ids", "succeeded"):
        db.execute(f"DROP TABLE temp.{table}")
    return conflicts


def _differ(first: bytes | None, second: bytes | None) -> bool:
    """Return whether two packed arrays differ. Two builds of zlib may pack one in two ways."""
    if first is None or second is None or first == second:
        return first != second
    return not np.array_equal(unpack(first), unpack(second))


def read_only_uri(path: PurePath) -> str:
    """Return the URI by which SQLite opens an absolute path for reading alone.

    `Path.as_uri` makes the server of a Windows share the URI's authority, which SQLite refuses.
    """
    quoted = quote(os.fsencode(path.as_posix()), safe="/:")
    return f"file:///{quoted.removeprefix('/')}?mode=ro"


def copy_store(path: Path, copy: Path) -> None:
    """Copy a consistent snapshot of a store, without changing the original."""
    try:
        with (
            closing(sqlite3.connect(read_only_uri(path.absolute()), uri=True)) as source,
            closing(sqlite3.connect(copy)) as target,
        ):
            source.execute("BEGIN")
            when_unlocked(
                lambda: source.execute("SELECT count(*) FROM sqlite_master").fetchall(), path
            )
            source.backup(target)
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorname != "SQLITE_READONLY_ROLLBACK":
            raise explain(error, path) from error
        for suffix in ("", "-journal"):  # A command was killed as it wrote. The copy rolls back.
            shutil.copyfile(f"{path}{suffix}", f"{copy}{suffix}")
