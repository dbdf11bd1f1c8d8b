"""The versions of what the numbers depend on."""

import platform
from collections.abc import Iterable
from importlib.metadata import PackageNotFoundError, version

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
    """Return this process's versions of Python, of our own packages and of these libraries."""
    names = (*PACKAGES, *sorted(libraries))
    return {"python": platform.python_version()} | {name: _version(name) for name in names}


def _version(name: str) -> str:
    try:
        return version(name)
    except PackageNotFoundError:
        return "absent"
