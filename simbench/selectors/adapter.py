"""Give any selector, pipeline, estimator or score function the contract of `RankingSelector`."""

import inspect
import re
import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from simbench.arrays import Codes, Floats, Labels, Matrix
from simbench.errors import InputError, SimbenchWarning
from simbench.outcomes import OUTCOMES, Outcome
from simbench.parameters import Count
from simbench.selectors._plugin_reading.fitted import read_estimator, transformed
from simbench.selectors._plugin_reading.unfitted import (
    configured,
    deciding_step,
    promise_of,
    size_parameter,
    takes,
    transforms_columns,
    was_misread,
)
from simbench.selectors._plugin_reading.values import (
    PluginResult,
    declared_kind,
    name_of,
    read_returned,
)
from simbench.selectors.base import (
    Promise,
    RankingSelector,
    Seed,
    TakesCovariates,
    Target,
    has_parameter,
)
from simbench.selectors.ranking import Ranking, rank_by_score

# How NumPy, scikit-learn and Python complain of text where they need numbers.
_NEEDS_NUMBERS = re.compile(r"\bstr(ings?|_)?\b|<U\d|multiply sequence|for the input types")


def as_selector(candidate: Any, k: int | None, random_state: Seed) -> RankingSelector:
    """Return an unfitted selector that keeps the `k` features that `candidate` ranks best."""
    if isinstance(candidate, RankingSelector):
        selector: RankingSelector = clone(candidate)
        selector.k, selector.random_state = k, random_state
        return selector
    if inspect.isclass(candidate):
        raise InputError(f"Give an instance, {candidate.__name__}(), and not the class itself.")
    if not hasattr(candidate, "fit") and not callable(candidate):
        raise InputError(
            f"{candidate!r} cannot rank features. Give a scikit-learn selector or pipeline, an "
            "estimator with coef_ or feature_importances_, or a function score(X, y)."
        )
    declared_kind(candidate)
    return ForeignSelector(candidate, k, random_state=random_state)


def own_k(candidate: Any) -> int | None:
    """Return how many features a selector, pipeline or search is set to keep, if it says."""
    name = size_parameter(candidate)
    if name is None or not ("__" in name or hasattr(candidate, "get_support")):
        return None
    size = candidate.get_params()[name]
    return size if isinstance(size, int) else None


def transforming_part(candidate: Any) -> Any:
    """Return the pipeline or search whose steps change what a selector sees, if it has one."""
    members = _stabiliser_members(candidate)
    if len(members) == 1:
        return transforming_part(members[0])
    return candidate if transforms_columns(candidate) else None


def reading_version(candidate: Any) -> int:
    """Return the version of the rules by which a plug-in is read. From 2 on it enters the keys."""
    if was_misread(candidate):
        return 2
    return max(map(reading_version, _stabiliser_members(candidate)), default=1)


def _stabiliser_members(candidate: Any) -> list[Any]:
    """Return what a stabiliser wraps, and nothing for any other selector."""
    is_wrapper = isinstance(candidate, RankingSelector) and hasattr(candidate, "_members")
    return candidate._members() if is_wrapper else []


class ForeignSelector(TakesCovariates):
    """Rank features by the results of a plug-in: an estimator or a function `score(X, y)`.

    Its `k` and every `random_state` within it are set here, as for our own selectors.
    """

    _traits = replace(TakesCovariates._traits, outcomes=tuple(OUTCOMES))

    def __init__(self, method: Any, k: Count | None = None, *, random_state: Seed = None) -> None:
        super().__init__(k, random_state=random_state)
        self.method = method
        #: Called when the plug-in returns, so that a timer can leave out our checks of its result.
        self.on_method_done: Callable[[], None] | None = None

    @property
    def depends_on_k(self) -> bool:
        """True for an estimator, unless it says otherwise. A function is never given k."""
        return bool(getattr(self.method, "depends_on_k", hasattr(self.method, "fit")))

    @property
    def promise(self) -> Promise:
        return promise_of(self.method)

    @property
    def pvalues_(self) -> Floats | None:
        """The plug-in's p-values in full precision, if it gives any."""
        return self._reading.p_values

    @property
    def _name(self) -> str:
        return name_of(self.method)

    def takes(self, outcome: str) -> bool:
        return takes(self.method, outcome)

    def _uses_covariates(self, outcome: Outcome) -> bool:
        return has_parameter(getattr(self.method, "fit", self.method), "covariates")

    def as_seen(self, X: Matrix) -> Matrix:
        """Return X with each column as the deciding step gets it, or else as it is."""
        output, seen = X, X.copy()
        if self._reading.steps and len(X):
            for step in self._reading.steps:
                output = transformed(step, output)
            seen[:, self._reading.reaching] = output
        return seen

    def _score(
        self, X: Matrix, y: Target, groups: Codes | None, rng: np.random.Generator
    ) -> Floats:
        """Return the plug-in's scores. If it fails on two text labels, retry with 0 and 1."""
        labels, seed = self._decoded(y), int(rng.integers(2**31))
        try:
            # Users' pickles hold `_reading` under this name.
            self._reading = self._call_plugin(X, labels, groups, seed)
        except (TypeError, ValueError) as error:
            if not _failed_on_text(error, labels):
                raise
            if len(self.labels_) > 2:
                raise InputError(
                    f"{name_of(self.method)} seems to need numbers for y ({error}), but "
                    f"{len(self.labels_)} classes have no order. Use a classifier, or two classes."
                ) from error
            sorted_codes = np.unique(labels, return_inverse=True)[1]
            self._reading = self._call_plugin(X, sorted_codes, groups, seed)
        if self._reading.kept is not None and not size_parameter(self.method):
            self.natural_support_ = self._reading.kept
        return self._reading.scores

    def _call_plugin(
        self, X: Matrix, labels: Labels, groups: Codes | None, seed: int
    ) -> PluginResult:
        """Call the plug-in with as much of the context as it asks for, and read its result."""
        # Other tasks share the arrays, and a plug-in may write to its input.
        arguments, extras = (X.copy(), labels.copy()), _groups_argument(self.method, groups)
        if self._context.covariates is not None:
            extras["covariates"] = np.array(self._context.covariates)
        done = self.on_method_done or (lambda: None)
        if not hasattr(self.method, "fit"):
            if has_parameter(self.method, "random_state"):
                extras["random_state"] = seed
            returned = self.method(*arguments, **extras)
            done()
            return read_returned(self.method, returned, X, labels)
        estimator = self.estimator_ = configured(self.method, self.k_, seed)
        # hidimstat's estimators measure nothing in `fit`.
        getattr(estimator, "fit_importance", estimator.fit)(*arguments, **extras)
        done()
        return read_estimator(estimator, X)

    def _rank(self, rng: np.random.Generator) -> Ranking:
        """Put what the method itself kept before the rest, whatever the scores say."""
        kept = self._reading.kept
        if kept is None:
            return super()._rank(rng)
        from scipy.stats import rankdata

        ranks = rankdata(np.where(np.isnan(self.scores_), -np.inf, self.scores_), method="min")
        # If the scores agree with its subset, use them alone, since it broke ties by position.
        if ranks[kept].min(initial=len(ranks)) >= ranks[~kept].max(initial=0):
            return super()._rank(rng)
        return rank_by_score(ranks + len(ranks) * kept.astype(np.float64), rng)


def _failed_on_text(error: Exception, labels: Labels) -> bool:
    """Say whether a plug-in's error seems to come from labels that are text."""
    if labels.dtype.kind not in "OSU" or isinstance(error, InputError):
        return False
    return bool(_NEEDS_NUMBERS.search(str(error)))


def _is_plain_test(method: Any) -> bool:
    """Say whether it is one of scikit-learn's filters, with a statistic that splits no rows."""
    from sklearn.feature_selection import chi2, f_classif, f_regression, r_regression

    is_filter = type(method).__module__.startswith("sklearn.") and hasattr(method, "score_func")
    return is_filter and method.score_func in (chi2, f_classif, f_regression, r_regression)


def _groups_argument(method: Any, groups: Codes | None) -> dict[str, Any]:
    """Return the keyword that gives a plug-in its groups. Warn if it may need them but has none."""
    if groups is None:
        return {}
    if isinstance(method, Pipeline):
        name, step = deciding_step(method)
        return {f"{name}__{key}": value for key, value in _groups_argument(step, groups).items()}
    if has_parameter(getattr(method, "fit", method), "groups"):
        return {"groups": groups}
    if "Group" in type(getattr(method, "cv", None)).__name__:
        return {"groups": groups}  # scikit-learn's RFECV takes them through **params.
    if _is_plain_test(method):
        return {}
    warnings.warn(
        f"{name_of(method)} takes no `groups`. If it splits the rows itself, copies of one row "
        "or rows of one group can land on both sides.",
        SimbenchWarning,
        stacklevel=2,
    )
    return {}
