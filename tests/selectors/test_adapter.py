import pickle

import numpy as np
import pytest
from sklearn import feature_selection as fs
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from simbench import InputError, SimbenchWarning
from simbench.selectors import AnovaSelector
from simbench.selectors._plugin_reading.values import PluginResult
from simbench.selectors.adapter import as_selector

y = np.repeat(["a", "b"], 30)
X = np.random.default_rng(0).normal(size=(60, 8))
X[:, 0] = 1
X[:30, [3, 6]] += [3, 1.5]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "candidate",
    [
        fs.SelectKBest(),
        fs.SelectFdr(),
        fs.f_classif,
        fs.mutual_info_classif,
        fs.RFE(LogisticRegression()),
        fs.RFECV(LogisticRegression(), min_features_to_select=3),
        fs.SelectFromModel(LogisticRegression()),
        LogisticRegression(),
        RandomForestClassifier(30),
        GridSearchCV(LogisticRegression(), {"C": [0.1, 1]}),
        make_pipeline(fs.VarianceThreshold(), StandardScaler(), LogisticRegression()),
        make_pipeline(fs.VarianceThreshold(), fs.SelectKBest(), KNeighborsClassifier()),
        make_pipeline(StandardScaler(), AnovaSelector()),
    ],
    ids=lambda candidate: getattr(candidate, "__name__", type(candidate).__name__),
)
def test_anything_that_scores_features_ranks_the_original_columns(candidate):
    selector = as_selector(candidate, 2, 0).fit(X, y)
    assert selector.ranking_[[3, 6]].tolist() == [1, 2]
    assert sorted(selector.ranking_) == list(range(1, 9))
    assert selector.get_support().sum() == 2


def test_a_selector_with_a_support_alone_keeps_it():
    forward = fs.SequentialFeatureSelector(KNeighborsClassifier(), n_features_to_select=2)
    ours = as_selector(forward, 2, 0).fit(X, y).get_support()
    assert ours.tolist() == forward.fit(X, y).get_support().tolist()


def test_a_plugins_ties_are_broken_at_random_and_not_by_position():
    flat = fs.SelectKBest(lambda X, y: np.zeros(X.shape[1]))
    fits = [as_selector(flat, 2, seed).fit(X, y) for seed in range(40)]
    assert np.array([fit.get_support() for fit in fits]).any(axis=0).all()
    assert fits[0].n_by_lot_[1] == 2


def test_a_function_that_writes_to_its_input_spoils_nothing():
    def spoil(X, y):
        X[:] = 0
        return X[0]

    original = X.copy()
    as_selector(spoil, 2, 0).fit(original, y)
    assert (original == X).all()


def test_groups_are_passed_on_or_their_loss_is_told():
    groups = np.arange(60) // 2
    selector = as_selector(lambda X, y, groups: np.arange(8) * groups.max(), 1, 0)
    assert selector.fit(X, y, groups).scores_[1] == 29
    with pytest.warns(SimbenchWarning, match="`groups`"):
        as_selector(LogisticRegression(), 1, 0).fit(X, y, groups)


@pytest.mark.filterwarnings("error::simbench.SimbenchWarning")
def test_a_filter_needs_groups_only_if_its_statistic_looks_at_neighbours():
    groups = np.arange(60) // 2
    assert as_selector(fs.SelectKBest(), 1, 0).fit(X[:, 1:], y, groups).get_support()[2]
    with pytest.warns(SimbenchWarning, match="`groups`"):
        as_selector(fs.SelectKBest(fs.mutual_info_classif), 1, 0).fit(X, y, groups)


@pytest.mark.parametrize(
    ("candidate", "cause"),
    [
        (make_pipeline(PCA(3), LogisticRegression()), "'pca'"),
        (KNeighborsClassifier(), "KNeighborsClassifier"),
        (lambda X, y: [1, 2], r"\(2,\)"),
        (LogisticRegression, r"LogisticRegression\(\)"),
        ("anova", "'anova'"),
    ],
)
def test_what_cannot_rank_the_columns_says_why(candidate, cause):
    with pytest.raises(InputError, match=cause):
        as_selector(candidate, 2, 0).fit(X, y)


def test_a_released_pickle_of_a_fitted_plugin_still_finds_its_result_class():
    assert pickle.loads(b"csimbench.selectors._foreign.values\nReading\n.") is PluginResult
