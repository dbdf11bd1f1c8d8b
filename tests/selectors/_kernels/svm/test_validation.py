import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.model_selection import cross_val_score
from sklearn.svm import SVC

from simbench.selectors._helpers.folds import inner_folds
from simbench.selectors._kernels.svm.validation import SubsetAccuracy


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
