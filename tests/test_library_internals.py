"""Hydra's and scikit-learn's private parts are used in one module each, behind a version bound."""

import re
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def modules_matching(pattern):
    paths = (ROOT / "simbench").rglob("*.py")
    return [path.name for path in paths if re.search(pattern, path.read_text(encoding="utf-8"))]


@pytest.mark.parametrize(
    ("library", "module", "private"),
    [
        (
            "hydra-core",
            "hydra_internals.py",
            r"\b(hydra|omegaconf)(\.\w+)*(\.| import )_[a-z]|GlobalHydra|HydraConfig|Singleton",
        ),
        (
            "scikit-learn",
            "sklearn_internals.py",
            r"\bsklearn(\.\w+)*(\.| import )_[a-z]|_validate_params|_parameter_constraints",
        ),
    ],
    ids=["hydra", "sklearn"],
)
def test_private_parts_stay_in_one_module_behind_an_upper_bound(library, module, private):
    assert modules_matching(private) == [module]
    requirements = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    (requirement,) = (each for each in requirements if each.startswith(f"{library}>"))
    assert "<" in requirement


def test_no_library_is_patched_with_a_mock():
    assert modules_matching(r"\bunittest\b") == []
