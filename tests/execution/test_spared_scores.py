import numpy as np
import pandas as pd
import pytest

from simbench.errors import SimbenchWarning
from simbench.execution import task_runner
from simbench.selectors import PearsonSelector
from simbench.store.database import Store


@pytest.fixture
def line(tmp_path, monkeypatch):
    monkeypatch.setattr(task_runner, "QUICK_SECONDS", 1.0)  # However busy this machine is.
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(18, 1000))).add_prefix("gene")
    table.assign(status=list("abc") * 6).to_csv(tmp_path / "wide.csv", index=False)
    return (
        f"experiment=file data.path={tmp_path}/wide.csv data.label=status selectors=pearson "
        "resampling=bootstrap resampling.n=4 shuffles.n=1 classifier=none complexity=[] "
    )


def n_with_scores(found, store):
    return sum(fit.scores is not None for _, fit in store.fits(found.runs["task"]))


def test_a_measure_of_weights_is_the_same_when_asked_for_later(line, results, tmp_path):
    at_once, later = Store(), Store()
    expected = results(line + "stability=[pearson]", at_once)
    assert n_with_scores(expected, at_once) == 4
    assert n_with_scores(results(line, later), later) == 0
    found = results(line + "stability=[pearson]", later)
    (tmp_path / "wide.csv").unlink()
    assert found.n_computed == 0
    assert found.summary["pearson"].item() == expected.summary["pearson"].item() > 0


def test_a_slow_fit_keeps_its_scores(line, results, monkeypatch):
    monkeypatch.setattr(task_runner, "QUICK_SECONDS", 0.0)
    assert n_with_scores(results(line, store := Store()), store) == 4


def test_the_scores_of_another_ranking_are_not_passed_off(line, results, monkeypatch):
    results(line, store := Store())
    monkeypatch.setattr(PearsonSelector, "_compare", lambda self, X, y: X[:1] ** 2)
    with pytest.warns(SimbenchWarning, match="pearson"):
        summary = results(line + "stability=[pearson,dice]", store).summary
    assert summary.reindex(columns=["pearson", "dice"]).isna().to_numpy().tolist() == [
        [True, False]
    ]
