"""Tell when a component's code has changed, so that its stored results are not reused."""

import ast
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple

from simbench.plugins import objects
from simbench.plugins.snapshot import NamedFile, Snapshot, SourceFile, hash_of
from simbench.plugins.versions import PACKAGES, Origins
from simbench.study.keys import digest
from simbench.study.nodes import is_ours, nodes_within


class _Code(NamedTuple):
    version: Any
    libraries: set[str]


class Fingerprints:
    """Versions of components. On the way it gathers the user's own code and files."""

    def __init__(self) -> None:
        self._origins = Origins()
        self._known: dict[str, _Code] = {}
        self.snapshot = Snapshot()
        #: For each version that `of` gave, the installed libraries that its plug-ins import.
        self.libraries: dict[str, tuple[str, ...]] = {}

    def of(self, value: Any, reading_version: int = 1) -> str:
        """Return the version of all the code that a node names, and of files that it is given."""
        parts, libraries = [], set()
        for node in nodes_within(value):
            name = node["_target_"]
            if name not in self._known:
                self._known[name] = self._code(name)
            parts.append(self._known[name].version)
            libraries |= self._known[name].libraries
            if not is_ours(name):
                parts += [self._file(text).hash for text in _files_named(node)]
        version = digest(parts) if reading_version == 1 else digest(parts, reading_version)
        if others := libraries.difference(PACKAGES):
            self.libraries[version] = tuple(sorted(others))
        return version

    def _file(self, text: str) -> NamedFile:
        if text not in self.snapshot.files:
            self.snapshot.files[text] = NamedFile.read(Path(text).expanduser())
        return self.snapshot.files[text]

    def _code(self, name: str) -> _Code:
        if objects.is_object(name):
            entry = objects.entry_of(name)
            self.snapshot.objects[name] = entry.pickled
            named = [
                each
                for each in entry.imports
                if each.partition(".")[0] not in sys.stdlib_module_names
            ]
            codes = [self._code(each) for each in named]
            return _Code(
                [code.version for code in codes], {n for code in codes for n in code.libraries}
            )
        target = resolve_name(name)
        own_version = getattr(target, "result_version", 1)
        if is_ours(f"{name}."):
            return _Code(own_version, set())
        dotted = name.replace(":", ".")
        top = dotted.partition(".")[0]
        sources: dict[str, str] = {}
        libraries: set[str] = set()
        self._gather(dotted, sources, libraries)
        if sources:
            return _Code([own_version, sources], libraries)
        module = sys.modules.get(getattr(target, "__module__", None) or top)
        source = getattr(module, "__file__", None)
        stated = str(getattr(sys.modules[top], "__version__", ""))
        # A package may lack a __version__, or forget to raise it.
        installed = [each for each in self._origins.of(top).libraries.values() if each != stated]
        return _Code([stated, source and hash_of(Path(source)), *installed], libraries)

    def _gather(self, dotted: str, sources: dict[str, str], libraries: set[str]) -> None:
        """Add the user's files that importing `dotted` would run, and what those import."""
        parts = dotted.split(".")
        if parts[0] == "simbench":
            return
        origin = self._origins.of(parts[0])
        libraries.update(origin.libraries)
        for depth in range(1, len(parts) + 1):
            stem = "/".join(parts[:depth])
            relative, root = next(
                (
                    (relative, root)
                    for relative in (f"{stem}/__init__.py", f"{stem}.py")
                    for root in origin.own_roots
                    if (root / relative).is_file()
                ),
                ("", Path()),
            )
            if relative and relative not in sources:
                if relative not in self.snapshot.sources:
                    content = (root / relative).read_bytes()
                    self.snapshot.sources[relative] = SourceFile(str(root), content)
                content = self.snapshot.sources[relative].content
                sources[relative] = content.hex()
                for imported in _imports(content, relative.split("/")[:-1]):
                    self._gather(imported, sources, libraries)


def _files_named(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _files_named(item)
    elif isinstance(value, str):
        with suppress(OSError, RuntimeError):  # Too long to be a path, or an unknown ~user.
            if Path(value).expanduser().is_file():
                yield value


def _imports(source: bytes, package: list[str]) -> Iterator[str]:
    try:
        statements = ast.walk(ast.parse(source))
    except SyntaxError:  # The task that imports it will say so.
        return
    for statement in statements:
        match statement:
            case ast.Import(names):
                yield from (alias.name for alias in names)
            case ast.ImportFrom(module, names, level):
                base = package[: len(package) - level + 1] if level else []
                base += [module] if module else []
                yield from (".".join([*base, alias.name]) for alias in names)
            case ast.Call(
                ast.Attribute(attr="import_module") | ast.Name("import_module" | "__import__"),
                [ast.Constant(str(name)), *_],
            ):
                yield ".".join(package) + name if name.startswith(".") else name
