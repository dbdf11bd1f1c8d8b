"""Groups, covariates and the outcome reach every wrapped selector, with its rows."""

import pickle
from contextlib import nullcontext
from dataclasses import FrozenInstanceError

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import simbench.selectors as ours
from simbench.analysis.results import tables_of
from simbench.errors import InputError
from simbench.outcomes import CLASSES, CONTINUOUS
from simbench.outcomes.survival import survival_array
from simbench.selectors import base
from simbench.selectors._context import FitContext
from simbench.selectors._rows import GroupSampler
from simbench.selectors.adapter import as_selector
from simbench.selectors.base import fit_in_context

pytestmark = pytest.mark.filterwarnings("ignore::simbench.errors.SimbenchWarning")

N = 60
RNG = np.random.default_rng(0)
Y = (np.arange(N) >= 40).astype(int)
#: It goes with the outcome, and explains column 0. Column 1 has an effect of its own.
AGE = 2 * Y + RNG.normal(size=N)
X = RNG.normal(size=(N, 8))
X[:, 0] += 6 * AGE
X[:, 1] += 2 * Y
X[3, 2:] += 6  # An outlier.
SURVIVAL_Y = survival_array(RNG.random(N) < 0.8, RNG.exponential(size=N) * np.exp(-AGE))
WHOLE_NUMBERS = np.round(AGE)

WRAPPERS = {
    "ensemble": lambda inner: ours.EnsembleSelector(inner, n_resamples=3),
    "mixed": lambda inner: ours.HeterogeneousEnsembleSelector([inner, inner]),
    "hybrid": lambda inner: ours.HeterogeneousEnsembleSelector([inner], n_resamples=2),
    "grouped": ours.GroupedSelector,
    "margins": ours.MarginWeightedSelector,
    "outliers": ours.OutliersRemovedSelector,
    "over": ours.RebalancedSelector,
    "under": lambda inner: ours.RebalancedSelector(inner, method="under"),
    "smote": lambda inner: ours.RebalancedSelector(inner, method="smote"),
    "nested": lambda inner: ours.EnsembleSelector(ours.RebalancedSelector(inner), n_resamples=2),
    "bh": ours.BHSelector,
    "bh_within": lambda inner: ours.EnsembleSelector(ours.BHSelector(inner), n_resamples=2),
}


def test_a_context_is_sliced_as_its_data_is():
    whole = FitContext(CLASSES, np.array([*"aab"]), np.eye(3), {"position": np.arange(4) * 10})
    part = whole.take_rows(np.array([2, 0, 0])).take_columns(np.array([3, 1]))
    assert part.outcome is CLASSES
    assert part.groups.tolist() == [*"baa"]
    assert part.covariates.argmax(axis=1).tolist() == [2, 0, 0]
    assert part.feature_facts["position"].tolist() == [30, 10]
    with pytest.raises(FrozenInstanceError):
        whole.groups = None


@pytest.mark.parametrize("groups", [None, np.arange(N) // 2], ids=["rows", "patients"])
@pytest.mark.parametrize(
    ("test", "y"), [(ours.ModeratedTSelector, Y), (ours.CoxSelector, SURVIVAL_Y)]
)
def test_an_ensemble_with_covariates_equals_a_loop_over_its_bootstraps(test, y, groups):
    covariates = np.column_stack([AGE, np.arange(N) % 3 == 0])
    rng, sampler, standings = np.random.default_rng(5), GroupSampler(y, groups), []
    for _ in range(6):
        rows = sampler.bootstrap(rng)
        member = test(random_state=int(rng.integers(2**31)))
        member.fit(X[rows], y[rows], sampler.groups[rows], covariates[rows])
        standings.append(1 - (member.ranking_ - 1) / 8)
    ensemble = ours.EnsembleSelector(test(), n_resamples=6, random_state=5)
    assert ensemble.fit(X, y, groups, covariates).scores_ == pytest.approx(np.mean(standings, 0))
    assert ensemble.ranking_[0] > 1
    assert ensemble.fit(X, y, groups).ranking_[0] == 1


@pytest.mark.parametrize("groups", [None, np.arange(N) // 2], ids=["rows", "patients"])
@pytest.mark.parametrize("name", WRAPPERS)
def test_each_row_that_a_plugin_gets_has_its_covariates(name, groups):
    seen = []

    def spy(X, y, groups=None, covariates=None):
        seen.append((X, covariates))
        return np.linspace(0.1, 0.9, X.shape[1])

    spy.returns = "p_values"
    # A copy of a column must still be one after any resampling or interpolation.
    WRAPPERS[name](spy).set_params(random_state=0).fit(X, Y, groups, covariates=X[:, 7])
    assert seen
    for rows, covariates in seen:
        assert (rows == covariates).all(axis=0).sum() == 1


def test_covariates_do_not_choose_the_neighbours_of_smote():
    seen = []

    def spy(X, y, groups, covariates=None):
        seen.append(X)
        return X.var(axis=0)

    selector = ours.RebalancedSelector(spy, method="smote", random_state=0)
    selector.fit(X, Y).fit(X, Y, covariates=1e6 * AGE)
    assert np.array_equal(*seen)


def test_a_cluster_has_the_facts_of_one_of_its_features():
    twins = np.column_stack([X[:, 4], X[:, 5], X[:, 4]])
    context = FitContext(CLASSES, feature_facts={"gene": np.array([*"aba"])})
    fit_in_context(selector := ours.GroupedSelector(), twins, Y, context)
    genes = selector.selector_._context.feature_facts["gene"]
    assert genes[selector.clusters_].tolist() == [*"aba"]


@pytest.mark.parametrize(
    "wrapper", [ours.GroupedSelector, ours.MarginWeightedSelector, ours.BHSelector]
)
def test_our_wrappers_hand_on_the_outcome_themselves(wrapper, monkeypatch):
    monkeypatch.setattr(base, "taken_as", lambda outcome: nullcontext())
    fitted = wrapper().fit(X, WHOLE_NUMBERS, outcome="continuous")
    assert fitted.selector_.outcome_ == "continuous"


def calls_ours(X, y):
    return ours.AnovaSelector().fit(X, np.asarray(y, dtype=float)).scores_


class FitsAsInVersion01(ours.AnovaSelector):
    def fit(self, X, y, groups=None):
        self.was_called = True
        return super().fit(X, y, groups)


def test_the_outcome_reaches_our_selectors_through_a_users_code():
    expected = ours.AnovaSelector().fit(X, WHOLE_NUMBERS, outcome="continuous").scores_
    search = GridSearchCV(make_pipeline(ours.AnovaSelector(), Ridge()), {"ridge__alpha": [1]}, cv=2)
    function, subclass, searched = (
        as_selector(each, 2, 0) for each in (calls_ours, FitsAsInVersion01(), search)
    )
    for selector in (function, subclass, searched):
        fit_in_context(selector, X, WHOLE_NUMBERS, FitContext(CONTINUOUS, covariates=X[:, 7:]))
    assert subclass.was_called
    for selector in (function, subclass, searched.estimator_.best_estimator_[0]):
        assert np.array_equal(selector.scores_, expected)


class OverridesScore(ours.ModeratedTSelector):
    def _score(self, X, y, groups, rng):
        return super()._score(X, y, groups, rng)


class OverridesFit(ours.ModeratedTSelector):
    def fit(self, X, y, groups=None, covariates=None):
        return super().fit(X, y, groups, covariates)


@pytest.mark.parametrize("subclass", [OverridesScore, OverridesFit])
def test_a_users_subclass_gets_the_covariates(subclass):
    stabilised = ours.OutliersRemovedSelector(subclass()).fit(X, Y, covariates=AGE)
    kept = ~stabilised.outliers_
    expected = ours.ModeratedTSelector().fit(X[kept], Y[kept], covariates=AGE[kept])
    assert not kept.all()
    assert np.array_equal(stabilised.scores_, expected.scores_)


def test_an_override_that_drops_rows_never_gets_other_rows_covariates():
    class DropsRows(ours.EnsembleSelector):
        def _score(self, X, y, groups, rng):
            return super()._score(X[1:], y[1:], None, rng)

    with pytest.raises(InputError, match=r"\(60, 1\)"):
        DropsRows(ours.ModeratedTSelector()).fit(X, Y, covariates=AGE)
    assert DropsRows(ours.AnovaSelector()).fit(X, Y, covariates=AGE).ranking_[0] == 1


def test_a_pickle_holds_no_groups_or_covariates():
    patients = np.array([f"patient{row}" for row in range(N)])
    fitted = ours.GroupedSelector(ours.ModeratedTSelector()).fit(X, Y, patients, AGE)
    pickled = pickle.dumps(fitted)
    assert b"patient" not in pickled
    assert AGE[:2].tobytes() not in pickled
    assert np.array_equal(pickle.loads(pickled).transform(X), fitted.transform(X))


@pytest.fixture
def command(tmp_path):
    table = pd.DataFrame(X).add_prefix("g").assign(status=np.array(["no", "yes"])[Y], age=AGE)
    table["plate"] = [*"abc"] * 20
    table.to_csv(path := tmp_path / "data.csv", index=False)
    return (
        f"experiment=file data.path={path} data.label=status k=1 resampling=none shuffles.n=0 "
        "complexity=[] classifier=none selectors=ensemble"
    )


def around(name):
    return f" selectors.ensemble.selector._target_=simbench.selectors.{name}"


def test_a_study_gives_a_stabiliser_its_covariates(command, results):
    line = command + around("ModeratedTSelector")
    assert results(f"{line} data.ignore=[age,plate]").runs["top_k"].tolist() == ['["g0"]']
    assert results(f"{line} data.covariates=[age] data.batch=plate").runs["top_k"].tolist() == [
        '["g1"]'
    ]


@pytest.mark.parametrize(
    ("inner", "setting", "old_key", "was_wrong"),
    [
        ("ModeratedTSelector", "data.covariates=[age]", "c8bc821210440a206757", True),
        ("ModeratedTSelector", "data.batch=plate", "c8bc821210440a206757", True),
        ("LeastSquaresSelector", "data.batch=plate", "f8ffdd773a4370c3841f", True),
        ("ModeratedTSelector", "data.ignore=[age]", "c8bc821210440a206757", False),
        ("AnovaSelector", "data.covariates=[age]", "d677cdd5b4791dcae617", False),
        ("BHSelector", "data.covariates=[age]", "5663e6cbc6cf9055b324", False),
    ],
)
def test_only_fits_that_lacked_their_covariates_leave_their_key_of_0_2_0(
    command, results, inner, setting, old_key, was_wrong
):
    cell = tables_of(results(f"{command}{around(inner)} {setting}")).study.cells[0]
    assert (cell.selector.key != old_key) == was_wrong
