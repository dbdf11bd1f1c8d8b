"""The cross-validated elastic net."""

from dataclasses import replace
from typing import Annotated

import numpy as np
from pydantic import Field

from simbench.arrays import Codes, Floats, Matrix
from simbench.parameters import AtLeastTwo, Count, OpenShare
from simbench.phrases import Term
from simbench.selectors._kernels.moments import centred
from simbench.selectors._kernels.net_path import net_path
from simbench.selectors._one_vs_rest import targets_of
from simbench.selectors._rows import Fold, inner_folds
from simbench.selectors.base import Seed, TakesResponse, Target, is_response
from simbench.selectors.ranking import Ranking, rank_by_score

# For a response, descent converges slowly, and the folds only choose among distant alphas.
_LOGISTIC_FOLD_TOLERANCE = 1e-4
_RESPONSE_FOLD_TOLERANCE = 1e-2


class ElasticNetSelector(TakesResponse):
    r"""Rank features by the size of their coefficients, summed over the classes.

    .. math:: \min_{w, b} \text{mean log-loss}
              + \alpha \left(\rho \|w\|_1 + \frac{1 - \rho}{2} \|w\|^2\right)

    Each class faces the rest, with the alpha of least cross-validated log-loss [1]_. Features with
    a coefficient form the natural subset; the others follow by how near they are to getting one.
    For a response, which is standardised first, the loss is half the squared error.

    Parameters
    ----------
    k : int or None
        How many features to keep. None keeps 10, or all if there are fewer.
    l1_ratio : float
        Rho. At 1 this is the logistic Lasso; lower values keep correlated features together.
    n_folds : int
        Stratified folds, which keep each group on one side.
    n_alphas, alpha_ratio : int, float
        The alphas fall geometrically from the one that keeps no feature to this share of it.
    random_state : int, RandomState or None
        Seeds the tie-breaks, and whatever else is random.

    Attributes
    ----------
    alpha_ : ndarray of shape (n_targets,)
    coef_ : ndarray of shape (n_targets, n_features)
        The targets follow `labels_`. Two classes need only the first.

    Notes
    -----
    The solver is coordinate descent on working sets, in single precision. It warns if a fit does
    not converge.

    References
    ----------
    .. [1] Friedman, Hastie and Tibshirani (2010). Regularization Paths for Generalized Linear
       Models via Coordinate Descent. Journal of Statistical Software 33(1).
    """

    _traits = replace(
        TakesResponse._traits,
        term=Term(
            "Elastic net",
            "Fits one linear model of all features, with a penalty that keeps correlated ones "
            "together",
            "Zou and Hastie (2005)",
        ),
    )

    def __init__(
        self,
        k: Count | None = None,
        *,
        l1_ratio: Annotated[float, Field(gt=0, le=1)] = 0.5,
        n_folds: AtLeastTwo = 5,
        n_alphas: AtLeastTwo = 20,
        alpha_ratio: OpenShare = 0.01,
        random_state: Seed = None,
    ) -> None:
        super().__init__(k, random_state=random_state)
        self.l1_ratio = l1_ratio
        self.n_folds = n_folds
        self.n_alphas = n_alphas
        self.alpha_ratio = alpha_ratio

    def _score(
        self, X: Matrix, y: Target, groups: Codes | None, rng: np.random.Generator
    ) -> Floats:
        """Choose each target's alpha by cross-validation, and return the coefficients' sizes."""
        folds, logistic = inner_folds(y, groups, self.n_folds, rng), not is_response(y)
        if not logistic:  # Else its units would shift the balance of the two penalties.
            y = (y - y.mean()) / y.std()
        targets = targets_of(y)
        # Coordinate descent slightly favours the columns that it visits first, so shuffle them.
        shuffle = rng.permutation(X.shape[1])
        X = centred(X.T[shuffle].T)
        self.alpha_ = np.abs(targets @ X).max(axis=1) / (len(y) * self.l1_ratio)
        self.coef_, nearness = np.zeros((2, len(targets), X.shape[1]))
        for index in np.flatnonzero(self.alpha_):
            target = targets[index]
            alphas = self.alpha_[index] * np.geomspace(1, self.alpha_ratio, self.n_alphas)
            losses = sum(self._test_losses(logistic, X, target, alphas, fold) for fold in folds)
            best = np.argmin(losses)
            path = net_path(X, target, alphas[: best + 1], self.l1_ratio, logistic)
            self.alpha_[index], self.coef_[index, shuffle] = alphas[best], path.coefs[-1]
            nearness[index, shuffle] = np.abs(path.gradient) / alphas[best]
        self._nearness = nearness.max(axis=0)
        sizes = np.abs(self.coef_).sum(axis=0)
        self.natural_support_ = sizes > 0
        return sizes

    def _test_losses(
        self, logistic: bool, X: Matrix, target: Floats, alphas: Floats, fold: Fold
    ) -> Floats:
        """Return the mean loss on a fold's test rows, for each alpha."""
        train, test = fold
        training, tested = (X.T.take(rows, axis=1) for rows in fold)
        tolerance = _LOGISTIC_FOLD_TOLERANCE if logistic else _RESPONSE_FOLD_TOLERANCE
        coefs, intercepts, _ = net_path(
            training.T, target[train], alphas, self.l1_ratio, logistic, tolerance
        )
        predicted = coefs @ tested + intercepts[:, None]
        if logistic:
            return np.logaddexp(0, predicted * (1 - 2 * target[test])).mean(axis=1)
        return ((predicted - target[test]) ** 2).mean(axis=1)

    def _rank(self, rng: np.random.Generator) -> Ranking:
        return rank_by_score(self.scores_, rng, then=self._nearness)
