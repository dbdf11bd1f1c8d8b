"""Wait for a store that is locked, and name the cause when it cannot be used."""

import sqlite3
import time
import warnings
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

from simbench.errors import InputError, SimbenchWarning

QUIET_SECONDS = 3.0
PATIENCE = 20.0
PATIENCE_MID_RUN = 600.0  # A long run should outlast a backup, or a look at its store.
HELD = "is held by another program, such as a database viewer"
NO_LOCKS = "lies on a disk without working file locks"
LOCAL_DISK = "Choose an output=DIR on a local disk"
_LOCK_ERRORS = ("SQLITE_IOERR_LOCK", "SQLITE_IOERR_RDLOCK", "SQLITE_IOERR_UNLOCK",
    "SQLITE_IOERR_CHECKRESERVEDLOCK", "SQLITE_NOLFS")  # fmt: skip
_WRITE_ERRORS = ("SQLITE_FULL", "SQLITE_IOERR_WRITE", "SQLITE_IOERR_FSYNC", "SQLITE_IOERR_TRUNCATE")

T = TypeVar("T")


def when_unlocked(attempt: Callable[[], T], path: Path | None, patience: float | None = None) -> T:
    """Call `attempt` until the store is not locked, for at most `patience` seconds.

    SQLite's own wait would print nothing, and could not be interrupted by Ctrl-C.
    """
    started, has_warned = time.monotonic(), False
    patience = patience or PATIENCE
    while True:
        try:
            return attempt()
        except sqlite3.OperationalError as error:
            waited = time.monotonic() - started
            if not _error_name(error).startswith("SQLITE_BUSY") or waited > patience:
                raise
            if waited > QUIET_SECONDS and not has_warned and path is not None:
                if not _has_locks(path.parent):
                    raise InputError(f"{path} {NO_LOCKS}. {LOCAL_DISK}.") from error
                has_warned = True
                message = f"{path} {HELD}. Waiting up to {patience:g} seconds for it to let go."
                warnings.warn(message, SimbenchWarning, stacklevel=1)
            time.sleep(0.02)


def _has_locks(folder: Path) -> bool:
    """Return whether file locks work in a folder, by locking a new file.

    SQLite reports a disk that cannot lock just as it does a file that is busy.
    """
    with suppress(OSError), TemporaryDirectory(dir=folder, prefix=".") as scratch:
        try:
            with closing(sqlite3.connect(Path(scratch, "test.sqlite"), timeout=0)) as db:
                db.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:
            return _error_name(error) not in ("SQLITE_BUSY", *_LOCK_ERRORS)
    return True


def explain(error: Exception, path: Path | None) -> InputError:
    """Return a fault of the disk or of the file's contents as one message."""
    name = _error_name(error)
    if name in _LOCK_ERRORS:
        problem, cure = NO_LOCKS, LOCAL_DISK
    elif name in _WRITE_ERRORS:
        problem = "could not be written, most likely because the disk is full"
        cure = "What was stored is kept: free some space and run the same command again"
    elif name.startswith("SQLITE_IOERR"):
        problem = f"met a fault of its disk, {name}"
        cure = "What was stored is kept: check the disk and run the same command again"
    elif name.startswith(("SQLITE_CANTOPEN", "SQLITE_READONLY", "SQLITE_PERM")):
        problem = "is not writable"
        cure = "Check the folder's permissions, or choose another output=DIR"
    elif name.startswith("SQLITE_BUSY"):
        problem = HELD
        cure = "What was stored is kept: close that program and run the same command again"
    else:
        problem = "is damaged or is no simbench store"
        cure = "It was left as it is. Restore a copy, or choose another output=DIR"
    return InputError(f"{path} {problem} ({error}). {cure}.")


def _error_name(error: Exception) -> str:
    return getattr(error, "sqlite_errorname", None) or ""
