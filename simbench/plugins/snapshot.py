"""The user's code and files as they were hashed, so that a result is what its key names."""

import importlib.abc
import importlib.util
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from hashlib import blake2b, file_digest
from importlib.machinery import ModuleSpec, SourceFileLoader
from pathlib import Path
from types import CodeType
from typing import Any, NamedTuple

from simbench.errors import InputError
from simbench.plugins import objects

MAX_FILE_BYTES = 100_000_000  # Every worker holds a copy.


class SourceFile(NamedTuple):
    """One of the user's modules."""

    root: str  # The folder that it is imported from.
    content: bytes


class NamedFile(NamedTuple):
    """A file that an argument names. `content` is None if it is too large to carry."""

    hash: str
    content: bytes | None

    @classmethod
    def read(cls, path: Path) -> "NamedFile":
        if path.stat().st_size > MAX_FILE_BYTES:
            return cls(hash_of(path), None)
        content = path.read_bytes()
        return cls(blake2b(content).hexdigest(), content)


@dataclass(frozen=True)
class Snapshot:
    """All of the user's code and files that a study's keys depend on."""

    #: Modules, by their path below their root.
    sources: dict[str, SourceFile] = field(default_factory=dict)
    #: By the text of the argument.
    files: dict[str, NamedFile] = field(default_factory=dict)

    #: What was handed over in Python, pickled, by its `_target_`.
    objects: dict[str, bytes] = field(default_factory=dict)

    def unpacked(self, folder: Path) -> "Snapshot":
        """Write the modules into a folder, for a machine that cannot see the user's disk."""
        for relative, source in self.sources.items():
            (folder / relative).parent.mkdir(parents=True, exist_ok=True)
            (folder / relative).write_bytes(source.content)
        moved = {name: each._replace(root=str(folder)) for name, each in self.sources.items()}
        return replace(self, sources=moved)


def hash_of(path: Path) -> str:
    """Return the hash of a file's content."""
    with path.open("rb") as file:
        return file_digest(file, "blake2b").hexdigest()


@contextmanager
def frozen_imports(snapshot: Snapshot) -> Iterator[None]:
    """Import the snapshot's modules from its bytes, whatever their files now hold."""
    finder = _SnapshotFinder(snapshot.sources)
    earlier = {name: sys.modules.pop(name) for name in list(sys.modules) if finder.holds(name)}
    sys.meta_path.insert(0, finder)
    try:
        for target, pickled in snapshot.objects.items():
            objects.register(target, pickled)
        yield
    finally:
        sys.meta_path.remove(finder)
        for name in list(filter(finder.holds, sys.modules)):
            del sys.modules[name]
        sys.modules.update(earlier)


class _SnapshotFinder(importlib.abc.MetaPathFinder):
    """Finds the snapshot's modules before any other finder can."""

    def __init__(self, sources: dict[str, SourceFile]) -> None:
        self._modules: dict[str, tuple[str, bytes]] = {}
        for relative, source in sources.items():
            name = relative.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
            self._modules[name] = str(Path(source.root, relative)), source.content

    def holds(self, name: str) -> bool:
        return name in self._modules

    def find_spec(self, name: str, *_: Any, **__: Any) -> ModuleSpec | None:
        if name not in self._modules:
            return None
        # It keeps its true __file__, beside which it may look for data.
        path, content = self._modules[name]
        loader = _SnapshotLoader(name, path)
        loader.content = content
        return importlib.util.spec_from_file_location(name, path, loader=loader)


class _SnapshotLoader(SourceFileLoader):
    """Loads a module from given bytes, and never from its file or cached bytecode."""

    content = b""

    def get_source(self, fullname: str) -> str:
        return importlib.util.decode_source(self.content)

    def get_code(self, fullname: str) -> CodeType:
        return compile(self.content, self.path, "exec", dont_inherit=True)


class FileCopies:
    """Stand-ins for named files that have changed, or that this machine lacks."""

    def __init__(self, files: dict[str, NamedFile], folder: str | None) -> None:
        self._files, self._folder = files, folder
        self._verified: dict[str, tuple[int, ...]] = {}
        #: The path to use in place of each argument.
        self.paths: dict[str, str] = {}

    def refresh(self) -> bool:
        """Copy each file that is no longer as it was hashed, and say whether there was any."""
        changed = [n for n in self._files if n not in self.paths and not self._is_intact(n)]
        for name in changed:
            if (content := self._files[name].content) is None:
                raise InputError(
                    f"{name} has changed since the command began, or this worker cannot see it. "
                    f"Past {MAX_FILE_BYTES // 10**6} MB a file is not sent along: keep it "
                    "unchanged, on a disk that all workers share."
                )
            copy = Path(tempfile.mkdtemp(dir=self._folder), Path(name).name)
            copy.write_bytes(content)
            self.paths[name] = str(copy)
        return bool(changed)

    def _is_intact(self, name: str) -> bool:
        """Return whether a file had its hash when first seen, and has not been touched since."""
        with suppress(OSError):
            path = Path(name).expanduser()
            status = path.stat()
            stamp = status.st_size, status.st_mtime_ns, status.st_ctime_ns
            if name not in self._verified and hash_of(path) == self._files[name].hash:
                self._verified[name] = stamp
            # Not hashed again, since an edit that was undone may still have been read.
            return self._verified.get(name) == stamp
        return False
