"""Tell when a component's code has changed, so that its stored results are not reused."""

import ast
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from hashlib import file_digest
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from simbench.study.keys import digest
from simbench.study.nodes import is_ours, nodes_within


class Fingerprints:
    """Versions of components. On the way it gathers the user's own source files."""

    def __init__(self, plugin_dirs: tuple[str, ...]) -> None:
        self._folders = [Path(folder) for folder in plugin_dirs]
        self._known: dict[str, Any] = {}
        #: Source by path relative to its import root.
        self.files: dict[str, bytes] = {}

    def of(self, value: Any, reading_version: int = 1) -> str:
        """Return the version of all the code that a node names, and of files that it is given."""
        parts = []
        for node in nodes_within(value):
            name = node["_target_"]
            if name not in self._known:
                self._known[name] = self._version(name)
            parts.append(self._known[name])
            if not is_ours(name):
                parts += [_hash(path) for path in _files_named(node)]
        return digest(parts) if reading_version == 1 else digest(parts, reading_version)

    def _version(self, name: str) -> Any:
        target = resolve_name(name)
        own_version = getattr(target, "result_version", 1)
        if is_ours(name):
            return own_version
        package = sys.modules[name.replace(":", ".").partition(".")[0]]
        origin = Path(getattr(package, "__file__", None) or next(iter(package.__path__)))
        if _is_installed(origin):
            source = getattr(sys.modules.get(target.__module__), "__file__", None)
            return [getattr(package, "__version__", ""), source and _hash(Path(source))]
        root = origin.parents[1] if origin.name == "__init__.py" else origin.parent
        sources: dict[str, bytes] = {}
        _gather(name.replace(":", "."), [root, *self._folders], sources)
        self.files |= sources
        return [own_version, {path: source.hex() for path, source in sources.items()}]


def _files_named(value: Any) -> Iterator[Path]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _files_named(item)
    elif isinstance(value, str):
        with suppress(OSError, RuntimeError):  # Too long to be a path, or an unknown ~user.
            if (path := Path(value).expanduser()).is_file():
                yield path


def _hash(path: Path) -> str:
    with path.open("rb") as file:
        return file_digest(file, "blake2b").hexdigest()


def _is_installed(path: Path) -> bool:
    in_site = {"site-packages", "dist-packages"} & set(path.parts)
    return bool(in_site) or path.is_relative_to(sysconfig.get_path("stdlib"))


def _gather(dotted: str, roots: list[Path], sources: dict[str, bytes]) -> None:
    """Add the files under `roots` that importing `dotted` would run, and those they import."""
    parts = dotted.split(".")
    if parts[0] == "simbench":
        return
    for depth in range(1, len(parts) + 1):
        stem = "/".join(parts[:depth])
        for relative in (f"{stem}/__init__.py", f"{stem}.py"):
            path = next((root / relative for root in roots if (root / relative).is_file()), None)
            if path is not None and relative not in sources:
                sources[relative] = path.read_bytes()
                for imported in _imports(sources[relative], relative.split("/")[:-1]):
                    _gather(imported, roots, sources)


def _imports(source: bytes, package: list[str]) -> Iterator[str]:
    try:
        statements = ast.walk(ast.parse(source))
    except SyntaxError:  # The task that imports it will say so.
        return
    for statement in statements:
        if isinstance(statement, ast.Import):
            yield from (alias.name for alias in statement.names)
        elif isinstance(statement, ast.ImportFrom):
            base = package[: len(package) - statement.level + 1] if statement.level else []
            module = [statement.module] if statement.module else []
            yield from (".".join([*base, *module, alias.name]) for alias in statement.names)
