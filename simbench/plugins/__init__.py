"""The identity of a user's code, so that a stored result is that of the code which its key names.

1. `plugins_importable` puts the user's folders on the path while their modules are needed.
2. `objects` gives a `_target_` to what was handed over in Python, which makes it a plug-in too.
3. `fingerprint` hashes each plug-in's source, what that imports and the files that it is given.
   `versions` tells it which modules are installed libraries, whose version stands for their source.
4. `snapshot` carries the hashed bytes to the workers, which import them in place of the files.
"""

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
    known, skipped_bytecode = set(sys.modules), sys.dont_write_bytecode
    # Cached bytecode is judged by size and whole seconds, and would hide a quick edit.
    sys.dont_write_bytecode = skipped_bytecode or bool(folders)
    try:
        yield
    finally:
        sys.dont_write_bytecode = skipped_bytecode
        sys.path[:] = [folder for folder in sys.path if folder not in added]
        for name in sys.modules.keys() - known:
            stems = tuple(str(Path(folder, *name.split("."))) for folder in folders)
            file = getattr(sys.modules[name], "__file__", None) or ""
            if file.startswith(stems) and not name.startswith("simbench."):
                del sys.modules[name]
