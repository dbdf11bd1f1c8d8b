"""What the last command wrote and printed, so that the same command need not do it all again.

The receipt counts only while the software, the store and every written file are, byte for byte,
as they were. The store holds the study, and with it the settings, the data and the plug-ins.
"""

import json
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from simbench.cli.terminal import Printable
from simbench.paths import CONF, PACKAGE
from simbench.store import database
from simbench.store.database import Store
from simbench.study.keys import digest
from simbench.study.model import Study
from simbench.study.nodes import is_ours, nodes_within
from simbench.study.snapshot import hash_of

FILE_NAME = ".receipt"


def software_stamp() -> str:
    """Return a hash of our own files, the installed libraries and matplotlib's settings."""
    files = [path for folder in dict.fromkeys([PACKAGE, CONF]) for path in _files_in(folder)]
    files += filter(os.path.isfile, _matplotlib_settings())
    libraries = [path.name for folder in sys.path for path in Path(folder).glob("*.*-info")]
    return digest(sys.version, sorted(libraries), [hash_of(path) for path in files])


def _files_in(folder: Path) -> list[Path]:
    found = (path for path in folder.rglob("*") if "__pycache__" not in path.parts)
    return sorted(filter(Path.is_file, found))


def _matplotlib_settings() -> list[Path]:
    """Where matplotlib looks for them. Asking it would take longer than all of this."""
    named = os.environ.get("MATPLOTLIBRC", ".")
    folders = (
        ".",
        named,
        os.environ.get("MPLCONFIGDIR", "."),
        os.environ.get("XDG_CONFIG_HOME", "~/.config") + "/matplotlib",
        "~/.matplotlib",
    )
    paths = (named, *(f"{folder}/matplotlibrc" for folder in folders))
    return [Path(os.path.expanduser(path)) for path in paths]  # noqa: PTH111


class Receipt:
    """That of one study in its output folder. The caller holds the folder's lock."""

    def __init__(self, study: Study, store: Store, software: str) -> None:
        assert store.path is not None
        self._study, self._store, self._software = study, store, software
        self._path = store.path.with_name(FILE_NAME)

    def printed(self) -> list[Printable] | None:
        """Return what the command printed, or None if its files have to be written again."""
        with suppress(OSError, ValueError, TypeError):
            stamp, printed = json.loads(self._path.read_bytes())
            if stamp == self._stamp(printed):
                return list(printed)
        return None

    def keep(self, printed: list[Printable]) -> None:
        """Vouch for the files that have just been written."""
        if not _runs_users_code(self._study):
            with suppress(OSError):  # Without it, the next command only takes longer.
                self._path.write_text(json.dumps([self._stamp(printed), printed]), "utf-8")

    def _stamp(self, printed: Any) -> str:
        folder, number = self._path.parent, self._store.save_study(self._study)
        names = sorted([database.FILE_NAME, *self._store.exports()])
        # The names come from a store that may be someone else's, and a pipe has no end.
        hashes = [(folder / name).is_file() and hash_of(folder / name) for name in names]
        return digest(self._software, number, str(folder), hashes, json.dumps(printed))


def _runs_users_code(study: Study) -> bool:
    """A user's own section, measure or summary may read what no key covers."""
    nodes = nodes_within([*study.sections, study.summary])
    return bool(study.own_measures) or not all(is_ours(node["_target_"]) for node in nodes)
