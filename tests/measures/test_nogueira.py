import json
from pathlib import Path

import numpy as np
import pytest

from simbench.errors import InputError, SimbenchWarning
from simbench.measures import (
    nogueira_compare,
    nogueira_interval,
    nogueira_test,
    nogueira_variance,
    stability_interval,
)

pytestmark = pytest.mark.filterwarnings("error", "ignore::simbench.errors.SimbenchWarning")

REFERENCE = json.loads((Path(__file__).parent / "reference" / "stability.json").read_text())
CASES = {case["name"]: case for case in REFERENCE["cases"]}


def near(*values):
    return pytest.approx(tuple(np.array(values, dtype=float)), abs=1e-9, nan_ok=True)


@pytest.mark.parametrize("name", CASES)
def test_variance_interval_and_test_equal_the_authors_code(name):
    sets, p, expected = (CASES[name][key] for key in ("sets", "p", "nogueira"))
    assert (nogueira_variance(sets, p),) == near(expected["variance"])
    interval = near(None, None) if expected["zero_variance"] else near(*expected["ci95"])
    assert nogueira_interval(sets, p) == interval
    assert stability_interval(sets, p) == interval
    for test in expected["test_greater"]:
        assert nogueira_test(sets, p, test["threshold"]) == near(test["statistic"], test["p_value"])


@pytest.mark.parametrize("expected", REFERENCE["nogueira_comparisons"])
def test_the_comparison_equals_the_authors_code(expected):
    first, second = CASES[expected["first"]], CASES[expected["second"]]
    result = nogueira_compare(first["sets"], second["sets"], first["p"], second["p"])
    assert result == near(expected["statistic"], expected["p_value"])


def test_a_test_without_variance_gives_no_verdict():
    with pytest.warns(SimbenchWarning, match="variance"):
        assert np.isnan(nogueira_test([[0, 1], [1, 2]], 9, 0.1).p_value)


def test_confidence_sets_the_width():
    sets, p = CASES["thirty_runs"]["sets"], CASES["thirty_runs"]["p"]
    one_sigma = nogueira_interval(sets, p, confidence=0.682689492)
    assert np.ptp(one_sigma) == pytest.approx(2 * np.sqrt(nogueira_variance(sets, p)))
    with pytest.raises(InputError, match=r"confidence.*95"):
        nogueira_interval(sets, p, confidence=95)
