"""The rules of docs/architecture.md that the import layers cannot hold."""

import ast
import inspect
import re
from pathlib import Path

import pytest

import simbench
import simbench.selectors
from simbench.config.folders import find_options
from simbench.config.schema import DEFAULTS
from simbench.data import generators
from simbench.preprocessing.steps import Preprocessing

PACKAGE = Path(inspect.getfile(simbench)).parent
OPTIONS = find_options()
PARTICULAR = {
    *OPTIONS["selectors"],
    *(name.removeprefix("make_") for name in generators.__all__),
    *("hbc", "mll", "golub", "dlbcl"),
} - {"linear", "random"}  # These are also the scale of an axis, and a sampled design.
SETTINGS = {"sigma", "solved_sigma", "imbalanced", "label_noise", "snr", "strength", "target"}
CODE_NAMES = {*generators.__all__, *simbench.selectors.__all__} - {"RankingSelector"}


@pytest.mark.parametrize("layer", ["api", "config", "execution", "analysis", "report"])
def test_general_code_names_no_dataset_generator_selector_or_setting_of_theirs(layer):
    found = []
    for path in (PACKAGE / layer).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Constant) and isinstance(text := node.value, str):
                is_named = text.rpartition(".")[2] in CODE_NAMES or re.search(r"Dataset_", text)
                found += [(path.name, text)] if text in PARTICULAR | SETTINGS or is_named else []
    assert found == []


def test_the_shown_defaults_of_preprocessing_are_those_that_stay_out_of_keys():
    assert Preprocessing(**DEFAULTS["preprocess"] | {"steps": ()}) == Preprocessing()
