"""Selectors that hold another selector to a false discovery rate."""

import inspect
from typing import Any, Literal

import numpy as np

from simbench.errors import InputError
from simbench.linear import as_design
from simbench.outcomes import OUTCOMES
from simbench.parameters import Component, Count, OpenShare
from simbench.phrases import Term
from simbench.selectors._foreign.values import name_of
from simbench.selectors._helpers.covariates import TakesCovariates
from simbench.selectors._helpers.rows import independent_rows, warn_of_groups
from simbench.selectors.adapter import as_selector
from simbench.selectors.anova import AnovaSelector
from simbench.selectors.base import Codes, Matrix, Promise, RankingSelector, Scores, Seed, Target
from simbench.selectors.cox import CoxSelector
from simbench.selectors.ranking import Ranking, rank_by_score
from simbench.selectors.stabilisers.base import tie_blocks


class _AtRate(TakesCovariates):
    outcomes = tuple(OUTCOMES)
    selector: Any
    q: float

    @property
    def promise(self) -> Promise:
        return Promise(fdr=self.q)

    def takes(self, outcome: str) -> bool:
        return self.selector is None or as_selector(self.selector, None, None).takes(outcome)

    def _fit_once_per_row(
        self, test: Any, X: Matrix, y: Target, groups: Codes | None, rng: np.random.Generator
    ) -> RankingSelector:
        """A bootstrap's copies are no new evidence, and would make noise look significant."""
        rows, are_independent = independent_rows(X, y, groups)
        if not (are_independent or getattr(test, "allows_for_groups", False)):
            warn_of_groups(name_of(test))
        member = as_selector(test, self.k_, int(rng.integers(2**31)))
        extras: dict[str, Any] = {}
        if (
            self._covariates is not None
            and "covariates" in inspect.signature(member.fit).parameters
        ):
            extras["covariates"] = as_design(self._covariates, len(y))[rows]
        groups = None if are_independent or groups is None else groups[rows]
        return member.fit(X[rows], self._decoded(y[rows]), groups, **extras)


class BHSelector(_AtRate):
    """Keep the features whose p-values pass the step-up rule of Benjamini and Hochberg [1]_.

    These form the natural subset. The scores are minus the decimal logarithm of the p-values.

    Parameters
    ----------
    selector : selector, estimator, function or None
        Anything with `pvalues_`, or a function that returns p-values. None takes the F-test, or
        for survival Cox's score test.
    k : int or None
        How many features to keep. None keeps 10, or all if there are fewer.
    q : float
        The false discovery rate to stay within.
    method : {"bh", "by"}
        The first holds for independent or positively dependent tests. Benjamini and Yekutieli's
        [2]_ holds for any, and finds less.
    random_state : int, RandomState or None
        Seeds the tie-breaks, and whatever else is random.

    Attributes
    ----------
    pvalues_, qvalues_ : ndarray of shape (n_features,)
        A feature without a p-value has 1.

    Notes
    -----
    P-values stay in double precision throughout.

    References
    ----------
    .. [1] Benjamini and Hochberg (1995). Controlling the False Discovery Rate. Journal of the
       Royal Statistical Society B 57(1).
    .. [2] Benjamini and Yekutieli (2001). The Control of the False Discovery Rate in Multiple
       Testing under Dependency. Annals of Statistics 29(4).
    """

    _term = Term(
        "Benjamini-Hochberg",
        "Keeps the features whose p-values pass a limit on the false discovery rate",
        "Benjamini and Hochberg (1995)",
    )
    #: What the report says when it does not keep its promise.
    if_broken = (
        "A test of each feature by itself also finds those that are merely correlated with a "
        "relevant one, and these count as false here. Skewed values can spoil p-values too."
    )

    def __init__(
        self,
        selector: Component = None,
        k: Count | None = None,
        *,
        q: OpenShare = 0.1,
        method: Literal["bh", "by"] = "bh",
        random_state: Seed = None,
    ) -> None:
        super().__init__(k, random_state=random_state)
        self.selector = selector
        self.q = q
        self.method = method

    @classmethod
    def _describe(cls, arguments: dict[str, Any], wrapped: list[Term]) -> Term:
        term = cls._term
        if arguments.get("method") == "by":
            term = Term("Benjamini-Yekutieli", term.meaning, "Benjamini and Yekutieli (2001)")
        return term._replace(label=" on ".join([term.label, *(each.label for each in wrapped)]))

    def _check_settings(self) -> None:
        if type(self.selector).__module__.startswith("simbench.") and not hasattr(
            type(self.selector), "pvalues_"
        ):
            raise self._without_pvalues()

    def _without_pvalues(self) -> InputError:
        return InputError(
            f"bh needs p-values, but {name_of(self.selector)} gives none. Use a test such as "
            "simbench.selectors.ModeratedTSelector. A function of your own needs the attribute "
            'returns = "p_values", and an estimator pvalues_.'
        )

    def _score(
        self, X: Matrix, y: Target, groups: Codes | None, rng: np.random.Generator
    ) -> Scores:
        from scipy.stats import false_discovery_control

        usual = CoxSelector() if self.outcome_ == "survival" else AnovaSelector()
        test = usual if self.selector is None else self.selector
        self.selector_ = self._fit_once_per_row(test, X, y, groups, rng)
        if (p_values := getattr(self.selector_, "pvalues_", None)) is None:
            raise self._without_pvalues()
        self.pvalues_ = np.nan_to_num(p_values, nan=1.0)
        self.qvalues_ = false_discovery_control(self.pvalues_, method=self.method)
        self.natural_support_ = self.qvalues_ <= self.q
        with np.errstate(divide="ignore"):
            return np.abs(np.log10(self.pvalues_))

    def _rank(self, rng: np.random.Generator) -> Ranking:
        """The test's own statistic orders the p-values that have sunk to 0."""
        return rank_by_score(self.scores_, rng, then=-tie_blocks(self.selector_).astype(np.float64))


class FDRSelector(_AtRate):
    """Hold an estimator to a false discovery rate by its own `fdr_selection`, as hidimstat's have.

    Parameters
    ----------
    selector : estimator
        It gives the ranking, and its `fdr_selection(q)` the natural subset.
    k : int or None
        How many features to keep. None keeps 10, or all if there are fewer.
    q : float
        The false discovery rate to stay within.
    random_state : int, RandomState or None
        Seeds the tie-breaks, and whatever else is random.
    """

    def __init__(
        self,
        selector: Component,
        k: Count | None = None,
        *,
        q: OpenShare = 0.1,
        random_state: Seed = None,
    ) -> None:
        super().__init__(k, random_state=random_state)
        self.selector = selector
        self.q = q

    def _check_settings(self) -> None:
        if not hasattr(self.selector, "fdr_selection"):
            raise InputError(
                f"{name_of(self.selector)} has no method fdr_selection. If it gives p-values, use "
                "simbench.selectors.BHSelector."
            )

    def _score(
        self, X: Matrix, y: Target, groups: Codes | None, rng: np.random.Generator
    ) -> Scores:
        self.selector_: Any = self._fit_once_per_row(self.selector, X, y, groups, rng)
        chosen = self.selector_.estimator_.fdr_selection(self.q)
        self.natural_support_ = np.asarray(chosen, dtype=bool)
        return self.selector_.scores_

    def _rank(self, rng: np.random.Generator) -> Ranking:
        return Ranking(self.selector_.ranking_.argsort(), self.selector_.n_by_lot_)
