"""The models that test a selection for a continuous or a survival outcome.

Their penalty is fixed. Tuned on the rows that chose the features, it would come out too small.
It equals a prior under which the standardised features together explain as much as the noise.
"""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from simbench.arrays import Floats
from simbench.outcomes.survival import RiskSets, as_survival, concordance
from simbench.parameters import Positive, check_arguments


class _LinearModel(BaseEstimator):
    """A linear predictor with a fixed ridge penalty."""

    coef_: Floats
    intercept_: float

    def __init__(self, penalty: Positive = 1.0) -> None:
        self.penalty = penalty

    def predict(self, X: ArrayLike) -> Floats:
        """Return the linear predictor of each row.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        ndarray of shape (n_samples,)
            The response, or for survival the log hazard.
        """
        check_is_fitted(self)
        return validate_data(self, X, dtype=np.float64, reset=False) @ self.coef_ + self.intercept_


class RidgeModel(RegressorMixin, _LinearModel):
    """scikit-learn's `Ridge`, with alpha equal to `penalty` times the number of features.

    Parameters
    ----------
    penalty : float
        The ridge penalty for each feature.
    """

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit the coefficients.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The samples.
        y : array-like of shape (n_samples,)
            The response.

        Returns
        -------
        self
            The fitted estimator.
        """
        from sklearn.linear_model import ridge_regression

        check_arguments(type(self), self.get_params())
        matrix, response = validate_data(self, X, y, dtype=np.float64, y_numeric=True)
        means, alpha = matrix.mean(axis=0), self.penalty * matrix.shape[1]
        self.coef_ = ridge_regression(matrix - means, response - response.mean(), alpha)
        self.intercept_ = response.mean() - means @ self.coef_
        return self


class CoxModel(_LinearModel):
    """Cox regression with a ridge penalty of `penalty` times the number of features.

    It predicts a log hazard, which is higher for an earlier event.

    Parameters
    ----------
    penalty : float
        The ridge penalty for each feature.
    """

    outcomes = ("survival",)

    def fit(self, X: ArrayLike, y: Any) -> Self:
        """Fit the coefficients.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The samples.
        y : structured array of shape (n_samples,)
            With the fields `event` and `time`.

        Returns
        -------
        self
            The fitted estimator.
        """
        check_arguments(type(self), self.get_params())
        y = as_survival(y)
        matrix, _ = validate_data(self, X, y["time"], dtype=np.float64)
        means = matrix.mean(axis=0)
        self.coef_ = RiskSets(y).fit(matrix - means, self.penalty * matrix.shape[1]).coefs
        self.intercept_ = -means @ self.coef_
        return self

    def score(self, X: ArrayLike, y: Any) -> float:
        """Return Harrell's C.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The samples.
        y : structured array of shape (n_samples,)
            With the fields `event` and `time`.

        Returns
        -------
        float
            The share of comparable pairs whose events are put in the right order.
        """
        return concordance(as_survival(y), self.predict(X))
