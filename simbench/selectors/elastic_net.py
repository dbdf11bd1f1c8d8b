"""Cross-validated elastic-net logistic regression."""

from typing import Annotated

import numpy as np
from pydantic import Field

from simbench.parameters import AtLeastTwo, Count, OpenShare
from simbench.selectors._helpers.folds import Fold, inner_folds
from simbench.selectors._helpers.one_vs_rest import indicators
from simbench.selectors._kernels.logistic_path import logistic_path
from simbench.selectors._kernels.moments import centred
from simbench.selectors.base import Codes, Matrix, RankingSelector, Scores, Seed
from simbench.selectors.ranking import Ranking, rank_by_score


class ElasticNetSelector(RankingSelector):
    r"""Rank features by the size of their logistic coefficients, summed over the classes.

    .. math:: \min_{w, b} \text{mean log-loss}
              + \alpha \left(\rho \|w\|_1 + \frac{1 - \rho}{2} \|w\|^2\right)

    Each class faces the rest, with the alpha of least cross-validated log-loss [1]_. Features with
    a coefficient form the natural subset; the others follow by how near they are to getting one.

    Parameters
    ----------
    l1_ratio : float
        Rho. At 1 this is the logistic Lasso; lower values keep correlated features together.
    n_folds : int
        Stratified folds, which keep each group on one side.
    n_alphas, alpha_ratio : int, float
        The alphas fall geometrically from the one that keeps no feature to this share of it.

    Attributes
    ----------
    alpha_ : ndarray of shape (n_targets,)
    coef_ : ndarray of shape (n_targets, n_features)
        The targets follow `labels_`. Two classes need only the first.

    References
    ----------
    .. [1] Friedman, Hastie and Tibshirani (2010). Regularization Paths for Generalized Linear
       Models via Coordinate Descent. Journal of Statistical Software 33(1).
    """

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

    def _score(self, X: Matrix, y: Codes, groups: Codes | None, rng: np.random.Generator) -> Scores:
        folds, targets = inner_folds(y, groups, self.n_folds, rng), indicators(y)
        # Descent stops a little short, in favour of the columns it visits first: draw their order.
        shuffle = rng.permutation(X.shape[1])
        X = centred(X.take(shuffle, axis=1))
        self.alpha_ = np.abs(targets @ X).max(axis=1) / (len(y) * self.l1_ratio)
        self.coef_, nearness = np.zeros((2, len(targets), X.shape[1]))
        for index in np.flatnonzero(self.alpha_):
            target = targets[index]
            alphas = self.alpha_[index] * np.geomspace(1, self.alpha_ratio, self.n_alphas)
            best = np.argmin(sum(self._test_losses(X, target, alphas, fold) for fold in folds))
            path = logistic_path(X, target, alphas[: best + 1], self.l1_ratio)
            self.alpha_[index], self.coef_[index, shuffle] = alphas[best], path.coefs[-1]
            nearness[index, shuffle] = np.abs(path.gradient) / alphas[best]
        self._nearness = nearness.max(axis=0)
        sizes = np.abs(self.coef_).sum(axis=0)
        self.natural_support_ = sizes > 0
        return sizes

    def _test_losses(self, X: Matrix, target: Scores, alphas: Scores, fold: Fold) -> Scores:
        train, test = fold
        coefs, intercepts, _ = logistic_path(X[train], target[train], alphas, self.l1_ratio)
        logits = coefs @ X[test].T + intercepts[:, None]
        return np.logaddexp(0, logits * (1 - 2 * target[test])).mean(axis=1)

    def _rank(self, rng: np.random.Generator) -> Ranking:
        return rank_by_score(self.scores_, rng, then=self._nearness)
