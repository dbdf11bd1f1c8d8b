from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import make_blobs
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import cross_val_score
from sklearn.svm import SVC

from simbench.selectors._kernels import svm
from simbench.selectors._kernels.svm import SubsetAccuracy, WarmStartSVM
from simbench.selectors._rows import inner_folds

pytestmark = pytest.mark.filterwarnings(
    "error::sklearn.exceptions.ConvergenceWarning", "ignore:Solver terminated early"
)

FLAWS = {
    "none": lambda X, rng: X,
    "mixed scales": lambda X, rng: X * 10 ** rng.uniform(-4, 4, X.shape[1]),
    "one extreme scale": lambda X, rng: X * 10.0 ** rng.choice([-5, 5]) + 100,
    "copied rows": lambda X, rng: X[rng.integers(len(X) // 2, size=len(X))],
    "copied columns": lambda X, rng: X[:, rng.integers(X.shape[1] // 2 + 1, size=X.shape[1]) // 2],
    "constant columns": lambda X, rng: np.where(rng.random(X.shape[1]) < 0.6, 7.1, X),
    "binary": lambda X, rng: (X > 0).astype(float),
}


@st.composite
def datasets(draw, flaw):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    n, d, n_classes = rng.choice([6, 20, 80]), rng.choice([1, 3, 12, 30, 100]), rng.integers(2, 5)
    shares = rng.dirichlet(np.full(n_classes, 3))
    y = np.append(np.arange(n_classes), rng.choice(n_classes, n - n_classes, p=shares))
    X = rng.normal(size=(n, d)) + rng.choice([0, 0.3, 3]) * rng.normal(size=(n_classes, d))[y]
    return FLAWS[flaw](X, rng), y, n_classes, rng.choice([0.01, 1, 100])


def objectives(planes, X, y, C):
    """The objective of each pair, forgiving the solvers' tolerance on the margin."""
    values = []
    for plane, (first, second) in zip(planes, combinations(np.unique(y), 2), strict=True):
        decision = X @ plane[:-1] + plane[-1]
        margins = np.append(decision[y == first], -decision[y == second])
        values.append(plane[:-1] @ plane[:-1] / 2 + C * np.maximum(0, 1 - 1e-6 - margins).sum())
    return np.array(values)


def libsvm_planes(X, y, C):
    svc = SVC(kernel="linear", C=C, max_iter=20_000).fit(X, y)
    return np.column_stack([svc.coef_, svc.intercept_]) * (-1 if len(svc.classes_) == 2 else 1)


def dual_bounds(model, X, y, C):
    """Any feasible dual point bounds the optimum from below, however it was found."""
    X, (rows, signs, offsets) = X[np.argsort(y, kind="stable")], model._problems
    bounds = []
    for pair_rows, sign, beta in zip(
        *(np.split(values, offsets[1:-1]) for values in (rows, signs, model._dual)), strict=True
    ):
        alpha = sign * beta
        assert alpha.min() >= -1e-9 * alpha.max()
        assert alpha.max() <= C * (1 + 1e-9)
        assert abs(beta.sum()) <= 1e-7 * alpha.sum()
        w = beta @ (X[pair_rows] - X[pair_rows].mean(axis=0))
        bounds.append(alpha.sum() - w @ w / 2)
    return np.array(bounds)


@pytest.mark.parametrize("flaw", FLAWS)
@settings(max_examples=25)
@given(data=st.data())
def test_the_objective_is_no_worse_than_libsvms(flaw, data):
    X, y, n_classes, C = data.draw(datasets(flaw))
    ours = objectives(WarmStartSVM(X, y, n_classes, C).planes, X, y, C)
    assert (ours <= objectives(libsvm_planes(X, y, C), X, y, C) * (1 + 1e-5)).all()


@pytest.mark.parametrize("flaw", FLAWS)
@settings(max_examples=15)
@given(data=st.data(), n_parts=st.sampled_from([3, 40]))
def test_the_duality_gap_stays_closed_as_features_are_dropped(flaw, data, n_parts):
    X, y, n_classes, C = data.draw(datasets(flaw))
    model, rng = WarmStartSVM(X, y, n_classes, C), np.random.default_rng(0)
    while (n_left := len(model.features)) > 1:
        model.drop(rng.choice(n_left, max(n_left // n_parts, 1), replace=False))
        left = X[:, model.features]
        primal = objectives(model.planes, left, y, C)
        assert (primal <= dual_bounds(model, left, y, C) * (1 + 1e-5)).all()


def test_the_two_solvers_agree(monkeypatch):
    X, y = np.random.default_rng(0).normal(size=(150, 40)), np.arange(150) % 3
    by_dual = WarmStartSVM(X, y, 3, 1.0)
    assert by_dual._dual_solver is not None
    monkeypatch.setattr(svm, "suits_gram", lambda *shape: False)
    np.testing.assert_allclose(WarmStartSVM(X, y, 3, 1.0).planes, by_dual.planes, atol=1e-6)


def test_a_useless_feature_weighs_exactly_nothing():
    X = np.random.default_rng(0).normal(size=(200, 2))
    planes = WarmStartSVM(X, (np.arange(200) < 20).astype(int), 2, 1.0).planes
    assert planes[0, :-1].tolist() == [0, 0]
    assert planes[0, -1] == pytest.approx(1)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("n_features", [3, 40])
def test_a_failure_to_converge_is_reported(n_features):
    X = np.random.default_rng(0).normal(size=(30, n_features)) * 1e200
    with pytest.warns(ConvergenceWarning):
        WarmStartSVM(X, np.arange(30) % 2, 2, 1.0)


@pytest.mark.parametrize("size", [1, 2, 6, 16, 17, 40])
@pytest.mark.parametrize("class_sizes", [[30, 30], [25, 10, 20, 5]])
def test_accuracy_is_that_of_cross_val_score(class_sizes, size):
    X, y = make_blobs(class_sizes, 50, center_box=(-0.7, 0.7), random_state=0)
    rng = np.random.default_rng(size)
    folds = inner_folds(y, None, 5, rng)
    accuracy = SubsetAccuracy(X, y, folds, C=0.5)
    svc = SVC(kernel="linear", C=0.5, tol=1e-6, max_iter=10**6)
    for subset in (rng.choice(50, size, replace=False) for _ in range(4)):
        expected = cross_val_score(svc, X[:, subset], y, cv=folds).mean()
        assert accuracy(subset) == pytest.approx(expected)
