"""limma's moderated t and F."""

import warnings

import numpy as np
from scipy.stats import false_discovery_control

from simbench.errors import SimbenchWarning
from simbench.linear import as_design
from simbench.parameters import Count
from simbench.phrases import Term
from simbench.selectors._helpers.covariates import TakesCovariates
from simbench.selectors._helpers.moderation import Design, ModeratedFit
from simbench.selectors._helpers.response import TakesResponse
from simbench.selectors.base import Codes, Matrix, Scores, Seed, Target


class ModeratedTSelector(TakesResponse, TakesCovariates):
    """Rank features by a t or F whose variance is shrunk towards that of all features.

    With few samples, a variance that is small by chance then no longer wins (Smyth, 2004). The
    values are those of limma's `eBayes`. The score is F, which for two classes is t squared.

    A group's samples of one class are averaged, and groups that hold several classes pair them.
    For a response, the t is that of each feature's slope on it.

    Parameters
    ----------
    k : int or None
        How many features to keep. None keeps 10, or all if there are fewer.
    trend : bool
        Let the prior variance depend on a feature's mean, which suits log-CPM.
    random_state : int, RandomState or None
        Seeds the tie-breaks, and whatever else is random.

    Attributes
    ----------
    pvalues_, qvalues_ : ndarray of shape (n_features,)
        The second are adjusted by Benjamini and Hochberg's rule.
    prior_degrees_ : float

    Notes
    -----
    The values equal limma's within 1e-6. If the groups leave no degrees of freedom, the features
    are ranked by their differences alone, with a warning.
    """

    _term = Term(
        "Moderated t-test",
        "Tests each feature alone, with its variance steadied by those of all features",
        "Smyth (2004)",
    )
    #: Its p-values hold where rows share a group.
    allows_for_groups = True

    def __init__(
        self, k: Count | None = None, *, trend: bool = False, random_state: Seed = None
    ) -> None:
        super().__init__(k, random_state=random_state)
        self.trend = trend

    def _score(
        self, X: Matrix, y: Target, groups: Codes | None, rng: np.random.Generator
    ) -> Scores:
        design = Design.of(X, y, groups, as_design(self._covariates, len(y)))
        if groups is not None and design.residual_degrees < 1 and design.contrasts.size:
            return self._without_variances(design)
        fit = ModeratedFit(design, self.trend)
        if X.shape[1] >= 30 and np.mean(fit.total_squares == 0) > 0.01:
            warnings.warn(
                "Constant features weaken the moderation of the others, as they do in limma. Drop "
                "them, for instance with preprocess.min_count or preprocess.min_prevalence.",
                SimbenchWarning,
                stacklevel=4,
            )
        self.prior_degrees_, self._pvalues = fit.prior_degrees, fit.p_values
        self.qvalues_ = false_discovery_control(self.pvalues_)
        return fit.f

    @property
    def pvalues_(self) -> Scores:
        return self._pvalues

    def _without_variances(self, design: Design) -> Scores:
        """Rank as if all variances were equal. A bootstrap of a few pairs may draw only one."""
        warnings.warn(
            "The groups leave no residual degrees of freedom, so the features are ranked by their "
            "differences alone, and every p-value is 1. More groups would cure it.",
            SimbenchWarning,
            stacklevel=5,
        )
        self.prior_degrees_ = np.inf
        self._pvalues, self.qvalues_ = np.ones((2, design.X.shape[1]))
        return ((design.contrasts.T @ (design.X - design.X[0])) ** 2).sum(axis=0)
