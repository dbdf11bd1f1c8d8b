"""Import users' own modules from their folders."""

import importlib
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def plugins_importable(folders: Sequence[str]) -> Iterator[None]:
    """Let modules be imported from users' folders, and forget them after, as they may be edited."""
    added = [folder for folder in folders if folder not in sys.path]
    sys.path += added  # Last, so that a stray random.py there hides nothing.
    importlib.invalidate_caches()
    known, wrote_bytecode = set(sys.modules), sys.dont_write_bytecode
    # Cached bytecode is judged by size and whole seconds, and would hide a quick edit.
    sys.dont_write_bytecode = wrote_bytecode or bool(folders)
    try:
        yield
    finally:
        sys.dont_write_bytecode = wrote_bytecode
        sys.path[:] = [folder for folder in sys.path if folder not in added]
        for name in sys.modules.keys() - known:
            stems = tuple(str(Path(folder, *name.split("."))) for folder in folders)
            file = getattr(sys.modules[name], "__file__", None) or ""
            if file.startswith(stems) and not name.startswith("simbench."):
                del sys.modules[name]
