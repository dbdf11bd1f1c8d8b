"""The versions of installed libraries, and which modules are the user's code instead."""

import platform
import sys
import sysconfig
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from importlib.metadata import Distribution, PackageNotFoundError, distributions, version
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

PACKAGES = (
    "simbench-fs",
    "numpy",
    "scipy",
    "scikit-learn",
    "pandas",
    "numba",
    "deap",
    "hydra-core",
    "imbalanced-learn",
)


def package_versions(libraries: Iterable[str] = ()) -> dict[str, str]:
    """Return this process's versions of Python, of our dependencies and of these libraries."""
    names = (*PACKAGES, *sorted(libraries))
    return {"python": platform.python_version()} | {name: _version(name) for name in names}


def _version(name: str) -> str:
    try:
        return version(name)
    except PackageNotFoundError:
        return "absent"


class Origin(NamedTuple):
    """Where a top-level module comes from. A namespace package may have several origins."""

    #: The folders from which it is imported as the user's code.
    user_roots: list[Path]
    #: The versions of the installed libraries that provide it, by name.
    libraries: dict[str, str]


class Origins:
    """Finds modules as `import` would, without running them."""

    def __init__(self) -> None:
        self._known: dict[str, Origin] = {}
        self._owners: dict[Path, dict[str, list[Distribution]]] = {}

    def of(self, module: str) -> Origin:
        """Return the origin of a top-level module."""
        if module not in self._known:
            origin = self._known[module] = Origin([], {})
            for root in _roots(module):
                if owners := self._owners_in(root).get(module):
                    origin.libraries.update({each.name: each.version for each in owners})
                elif not _is_managed(root, module):
                    origin.user_roots.append(root)
        return self._known[module]

    def _owners_in(self, root: Path) -> dict[str, list[Distribution]]:
        """Map the modules that an installer put in a folder to their libraries."""
        if root not in self._owners:
            owners = self._owners[root] = defaultdict(list)
            for library in distributions(path=[str(root)]):
                listed = library.read_text("RECORD") or ""
                # In a checkout, such a list is left by an editable install, and proves nothing.
                if _is_site_packages(root):
                    listed += "\n" + (library.read_text("top_level.txt") or library.name or "")
                tops = {line.partition("/")[0] for line in listed.splitlines()}
                for module in {top.partition(".")[0].replace("-", "_") for top in tops}:
                    owners[module].append(library)
        return self._owners[root]


def _roots(module: str) -> list[Path]:
    """Return the folders that a module is imported from, or none for the standard library."""
    if module not in sys.stdlib_module_names:
        with suppress(ImportError, ValueError):
            if spec := find_spec(module):
                places = spec.submodule_search_locations or filter(None, [spec.origin])
                return [Path(place).absolute().parent for place in places]
    return []


def _is_site_packages(root: Path) -> bool:
    return bool({"site-packages", "dist-packages"} & set(root.parts))


def _is_managed(root: Path, module: str) -> bool:
    """Return whether a module that no library lists came with Python, or states a version.

    If neither holds, only its source can tell whether it has changed.
    """
    if _is_site_packages(root):
        return hasattr(sys.modules.get(module), "__version__")
    return root.is_relative_to(sysconfig.get_path("stdlib"))
