import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from simbench.errors import InputError
from simbench.selectors import LinearSVM


@parametrize_with_checks([LinearSVM()])
def test_linear_svm_is_a_scikit_learn_classifier(estimator, check):
    check(estimator)


@pytest.mark.parametrize("C", [1e-4, 1])  # At the lower, every coefficient is at its bound.
@pytest.mark.parametrize("n_features", [4, 60])
@pytest.mark.parametrize("n_classes", [2, 4])
def test_planes_and_predictions_are_those_of_svc(n_classes, n_features, C):
    X, y = make_blobs(300, n_features, centers=n_classes, center_box=(-0.5, 0.5), random_state=0)
    train = np.concatenate([np.flatnonzero(y == code)[:20] for code in range(n_classes)])
    y = np.array(["d", "b", "c", "a"])[y]
    ours = LinearSVM(C).fit(X[train], y[train])
    svc = SVC(kernel="linear", C=C, tol=1e-6, max_iter=10**6).fit(X[train], y[train])
    np.testing.assert_allclose(ours.coef_, svc.coef_, atol=1e-4 * np.abs(svc.coef_).max())
    np.testing.assert_allclose(ours.intercept_, svc.intercept_, atol=1e-4)
    np.testing.assert_array_equal(ours.predict(X), svc.predict(X))


def test_two_points_are_split_halfway():
    svm = LinearSVM().fit([[1], [5]], ["a", "b"])
    assert (svm.coef_.item(), svm.intercept_.item()) == pytest.approx((0.5, -1.5))


def test_a_cost_of_zero_is_refused():
    with pytest.raises(InputError, match=r"C\b.* 0\b"):
        LinearSVM(C=0).fit([[1], [5]], [0, 1])
