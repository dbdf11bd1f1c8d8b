"""The fast linear SVM as a scikit-learn classifier."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from simbench.errors import InputError
from simbench.outcomes.classes import LABEL_KINDS
from simbench.parameters import Positive, check_arguments
from simbench.selectors._kernels.svm import WarmStartSVM
from simbench.selectors._kernels.svm.problems import vote
from simbench.selectors._validation import is_plain, take_as_is


class LinearSVM(ClassifierMixin, BaseEstimator):
    r"""The classifier of `SVC(kernel="linear")`, solved exactly by active-set methods.

    For each pair of classes it minimises

    .. math:: \frac{1}{2} \|w\|^2 + C \sum_i \max(0, 1 - y_i (w \cdot x_i + b))

    and it predicts the class that wins most pairs.

    Parameters
    ----------
    C : float
        The cost of a row inside the margin.

    Attributes
    ----------
    coef_ : ndarray of shape (n_pairs, n_features)
    intercept_ : ndarray of shape (n_pairs,)
        Both in the order and with the signs of `SVC`.

    Notes
    -----
    It takes dense data, and has no class or sample weights. It meets the optimality conditions to
    1e-7 of the margin, where libsvm stops at 1e-3. So the two can differ on rows at the boundary,
    and on near-ties between weights. A fit that does not meet them gives a `ConvergenceWarning`.
    """

    def __init__(self, C: Positive = 1.0) -> None:
        self.C = C

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit a plane to each pair of classes.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The samples.
        y : array-like of shape (n_samples,)
            The class labels.

        Returns
        -------
        self
            The fitted estimator.
        """
        check_arguments(LinearSVM, {"C": self.C})
        matrix, labels = take_as_is(self, X, y) or validate_data(self, X, y, dtype=np.float64)
        if labels.dtype.kind not in LABEL_KINDS:
            check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        if len(self.classes_) == 1:
            raise InputError(f"y holds only one class, '{labels[0]}'. An SVM needs at least two.")
        planes = self._sign * WarmStartSVM(matrix, codes, len(self.classes_), self.C).planes
        self.coef_, self.intercept_ = planes[:, :-1], planes[:, -1]
        return self

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Return the class that wins most pairs; in a draw, the first.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        ndarray of shape (n_samples,)
            The class labels.
        """
        is_fitted_on_array = hasattr(self, "coef_") and not hasattr(self, "feature_names_in_")
        if is_fitted_on_array and is_plain(X) and X.shape[1] == self.n_features_in_:
            matrix = X
        else:
            check_is_fitted(self)
            matrix = validate_data(self, X, dtype=np.float64, reset=False)
        planes = np.ascontiguousarray(self._sign * np.column_stack([self.coef_, self.intercept_]))
        return self.classes_[vote(matrix.T.copy(), planes, len(self.classes_))]

    def decision_function(self, X: ArrayLike) -> NDArray[np.float64]:
        """Return `SVC`'s values: the signed distance, or with more classes their blurred votes.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_classes)
            One value a row for two classes, and else one for each class.
        """
        check_is_fitted(self)
        margins = (
            validate_data(self, X, dtype=np.float64, reset=False) @ self.coef_.T + self.intercept_
        )
        if len(self.classes_) == 2:
            return margins[:, 0]
        first, second = np.eye(len(self.classes_))[np.array(np.triu_indices(len(self.classes_), 1))]
        votes, sums = (margins > 0) @ first + (margins <= 0) @ second, margins @ (first - second)
        return votes + sums / (3 * (np.abs(sums) + 1))  # The margins only break ties in votes.

    @property
    def _sign(self) -> int:
        """With two classes, scikit-learn makes the second one positive; with more, the first."""
        return -1 if len(self.classes_) == 2 else 1
