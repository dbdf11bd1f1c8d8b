"""Selectors that hold another selector to a false discovery rate."""

import warnings
from dataclasses import replace
from typing import Any, Literal

import numpy as np
from scipy.special import fdtrc

from simbench.arrays import Codes, Floats, Matrix
from simbench.errors import InputError, SimbenchWarning
from simbench.linear import basis_of, outcome_columns, with_intercept, without
from simbench.outcomes import CLASSES, CONTINUOUS, OUTCOMES, Outcome
from simbench.parameters import Component, Count, OpenShare
from simbench.phrases import Term
from simbench.selectors._kernels.moments import centred, ratio, unit_columns
from simbench.selectors._plugin_reading.values import name_of
from simbench.selectors._rows import independent_rows, warn_of_groups
from simbench.selectors._traits import Arguments, traits_of
from simbench.selectors._validity import check_degrees, check_testable, warn_of_tails
from simbench.selectors.adapter import ForeignSelector, as_selector
from simbench.selectors.anova import AnovaSelector
from simbench.selectors.base import (
    Promise,
    RankingSelector,
    Seed,
    TakesCovariates,
    Target,
    fit_in_context,
    is_response,
    uses_covariates,
)
from simbench.selectors.correlation import SpearmanSelector
from simbench.selectors.rank_test import RankTestSelector
from simbench.selectors.ranking import Ranking, rank_by_score
from simbench.selectors.stabilisers.base import Sample, tie_blocks


class _FDRWrapper(TakesCovariates):
    """Wraps a `selector`, and promises a false discovery rate of at most `q`."""

    _traits = replace(TakesCovariates._traits, outcomes=tuple(OUTCOMES))
    selector: Any
    q: float

    @property
    def promise(self) -> Promise:
        return Promise(fdr=self.q)

    def takes(self, outcome: str) -> bool:
        return self.selector is None or as_selector(self.selector, None, None).takes(outcome)

    def _uses_covariates(self, outcome: Outcome) -> bool:
        return uses_covariates(as_selector(self._test_for(outcome), None, None), outcome)

    def _test_for(self, outcome: Outcome) -> Any:
        """Return the wrapped selector, or else the usual test for an outcome."""
        if self.selector is not None:
            return self.selector
        return RankTestSelector() if outcome.has_events else AnovaSelector()

    def _distinct_rows(self, X: Matrix, y: Target, groups: Codes | None) -> Sample:
        """Return the rows that are tested.

        A bootstrap's copies are no new evidence, and would make noise look significant.
        """
        rows, are_independent = independent_rows(X, y, groups)
        context = self._context_for(y, None if are_independent else groups).take_rows(rows)
        test = self._test_for(context.outcome)
        if not (are_independent or traits_of(test).allows_for_groups):
            warn_of_groups(name_of(test))
        X = X[rows]
        if context.covariates is not None:  # A test that takes them counts the degrees itself.
            context = replace(context, adjusted_for=None)
        if context.adjusted_for is not None and len(rows) < len(y):  # The copies had weight in it.
            X = X[0] + without(X - X[0], basis_of(centred(context.adjusted_for)))
        return X, y[rows], context

    def _fitted_test(self, sample: Sample, rng: np.random.Generator) -> RankingSelector:
        X, y, context = sample
        member = as_selector(self._test_for(context.outcome), self.k_, int(rng.integers(2**31)))
        fit_in_context(member, X, self._decoded(y), context)
        return member


def _p_values_beyond(test: Any, X: Matrix, y: Target, nuisance: Matrix) -> Floats:
    """Return a fitted test's p-values for features that were adjusted for a basis.

    The F-test has an exact form with covariates, and Spearman's has the rank test. Any other is
    read as a t-test whose variance was divided by too many degrees of freedom.
    """
    from scipy import stats

    degrees = check_testable(y, nuisance)
    if type(test) is AnovaSelector:
        return _partial_f_test(X, y, nuisance)
    if type(test) is SpearmanSelector:
        y, outcome = (_ranks(y), CONTINUOUS) if is_response(y) else (y, CLASSES)
        test = RankTestSelector(random_state=0)
        return test.fit(X, y, covariates=nuisance, outcome=outcome.name).pvalues_
    if isinstance(test, ForeignSelector):
        warnings.warn(
            f"{name_of(test.method)} takes no `covariates`, so its p-values were corrected for "
            "preprocess.adjust as those of a t-test would be. For another test that may not do.",
            SimbenchWarning,
            stacklevel=6,
        )
    t = stats.t.isf(test.pvalues_ / 2, len(y) - 2) * np.sqrt(degrees / (len(y) - 2))
    return 2 * stats.t.sf(t, degrees)


def _ranks(values: Matrix) -> Matrix:
    from scipy.stats import rankdata

    return rankdata(values, axis=0)


def _partial_f_test(X: Matrix, y: Target, nuisance: Matrix) -> Floats:
    """Return the p-value of what the outcome explains of each column beyond a basis."""
    contrasts = basis_of(outcome_columns(y), beyond=nuisance)
    degrees = len(y) - nuisance.shape[1] - contrasts.shape[1]
    check_degrees(degrees, len(y))
    residuals = without(unit_columns(X), nuisance)
    totals = (residuals**2).sum(axis=0)
    explained = ((contrasts.T @ residuals) ** 2).sum(axis=0) * (totals > 1e-18)
    f = ratio(explained / contrasts.shape[1], np.maximum(totals - explained, 0) / degrees)
    return fdtrc(contrasts.shape[1], degrees, f)


def _name_by_rule_and_test(term: Term, arguments: Arguments, wrapped: list[Term]) -> Term:
    """Return the report's term, as in "Benjamini-Yekutieli on Cox test"."""
    if arguments.get("method") == "by":
        term = Term("Benjamini-Yekutieli", term.meaning, "Benjamini and Yekutieli (2001)")
    return term._replace(label=" on ".join([term.label, *(each.label for each in wrapped)]))


class BHSelector(_FDRWrapper):
    """Keep the features whose p-values pass the step-up rule of Benjamini and Hochberg [1]_.

    These form the natural subset. The scores are minus the decimal logarithm of the p-values.

    Parameters
    ----------
    selector : selector, estimator, function or None
        Anything with `pvalues_`, or a function that returns p-values. None takes the F-test, or
        for survival the rank test.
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
    P-values stay in double precision throughout. In a study with `preprocess.adjust`, they allow
    for the degrees of freedom that the adjustment has spent.

    References
    ----------
    .. [1] Benjamini and Hochberg (1995). Controlling the False Discovery Rate. Journal of the
       Royal Statistical Society B 57(1).
    .. [2] Benjamini and Yekutieli (2001). The Control of the False Discovery Rate in Multiple
       Testing under Dependency. Annals of Statistics 29(4).
    """

    _traits = replace(
        _FDRWrapper._traits,
        term=Term(
            "Benjamini-Hochberg",
            "Keeps the features whose p-values pass a limit on the false discovery rate",
            "Benjamini and Hochberg (1995)",
        ),
        if_broken=(
            "A test of each feature by itself also finds those that are merely correlated with a "
            "relevant one, and these count as false here."
        ),
        adapt_term=_name_by_rule_and_test,
        allows_for_adjustment=True,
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

    def _check_settings(self) -> None:
        """Refuse one of our selectors that has no p-values. A plug-in shows them only when fit."""
        test_class = type(self.selector)
        if test_class.__module__.startswith("simbench.") and not hasattr(test_class, "pvalues_"):
            raise self._no_pvalues_error()

    def _no_pvalues_error(self) -> InputError:
        return InputError(
            f"bh needs p-values, but {name_of(self.selector)} gives none. Use a test such as "
            "simbench.selectors.ModeratedTSelector. A function of your own needs the attribute "
            'returns = "p_values", and an estimator pvalues_.'
        )

    def _score(
        self, X: Matrix, y: Target, groups: Codes | None, rng: np.random.Generator
    ) -> Floats:
        """Adjust the test's p-values, and return minus their decimal logarithms."""
        from scipy.stats import false_discovery_control

        X, y, context = sample = self._distinct_rows(X, y, groups)
        test = self.selector_ = self._fitted_test(sample, rng)
        if (p_values := getattr(test, "pvalues_", None)) is None:
            raise self._no_pvalues_error()
        if context.adjusted_for is not None:
            nuisance = with_intercept(context.adjusted_for)
            p_values = _p_values_beyond(test, X, context.outcome.numeric(y), nuisance)
        self.pvalues_ = np.nan_to_num(p_values, nan=1.0)
        self.qvalues_ = false_discovery_control(self.pvalues_, method=self.method)
        self.natural_support_ = self.qvalues_ <= self.q
        if self.natural_support_.any() and not isinstance(test, RankTestSelector):
            is_ranked = isinstance(test, SpearmanSelector)
            warn_of_tails(_ranks(X) if is_ranked else X, y, self.q)
        with np.errstate(divide="ignore"):
            return np.abs(np.log10(self.pvalues_))

    def _rank(self, rng: np.random.Generator) -> Ranking:
        """Rank by p-value, and by the test's statistic where p-values have underflowed to 0."""
        return rank_by_score(self.scores_, rng, then=-tie_blocks(self.selector_).astype(np.float64))


class FDRSelector(_FDRWrapper):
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
    ) -> Floats:
        """Return the estimator's scores, and take its selection at `q` as the natural subset."""
        self.selector_: Any = self._fitted_test(self._distinct_rows(X, y, groups), rng)
        chosen = self.selector_.estimator_.fdr_selection(self.q)
        self.natural_support_ = np.asarray(chosen, dtype=bool)
        return self.selector_.scores_

    def _rank(self, rng: np.random.Generator) -> Ranking:
        return Ranking(self.selector_.ranking_.argsort(), self.selector_.n_by_lot_)
