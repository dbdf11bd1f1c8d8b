"""The contract that every selector keeps."""

import inspect
from functools import cache
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from simbench.errors import InputError
from simbench.outcomes import OUTCOMES, Outcome, OutcomeName, by_appearance, outcome_of, taken_as
from simbench.outcomes.survival import as_survival, has_event_and_time
from simbench.parameters import Count, check_arguments
from simbench.phrases import Term
from simbench.selectors._helpers.plain_input import has_finite_squares, take_as_is
from simbench.selectors.ranking import Ranking, rank_by_score

DEFAULT_K = 10

Matrix = NDArray[np.float64]
Values = NDArray[np.float64]
Scores = Values
Codes = NDArray[np.intp]
#: Class codes from 0, or a continuous response; for survival, events and times.
Target = NDArray[Any]
Seed = int | np.random.RandomState | None


class Promise(NamedTuple):
    """The most that a natural subset should have, on average. None promises nothing."""

    fdr: float | None = None
    false_positives: float | None = None


class RankingSelector(SelectorMixin, BaseEstimator):
    """Rank every feature, and keep the best `k`.

    This is the base of all simbench's selectors. A subclass implements `_score`, and gets the
    checks of its input, random tie-breaks and scikit-learn's selector interface from here.

    A constructor of your own must store each argument under its name, and take `k` and
    `random_state`. `fit` checks every argument against its annotation. A subclass may also set
    `outcomes`, `depends_on_k`, `sees_labels` and `result_version`. docs/extending.md has an
    example.

    Parameters
    ----------
    k : int or None
        How many features to keep. None keeps 10, or all if there are fewer.
    random_state : int, RandomState or None
        Decides how ties break, and whatever else is random.

    Attributes
    ----------
    scores_ : ndarray of shape (n_features,)
        Higher is better; NaN ranks last.
    ranking_ : ndarray of shape (n_features,)
        1 for the best feature, without ties.
    natural_support_ : ndarray of bool or None
        The subset that the method would choose if not held to k, where it has one.
    n_by_lot_ : ndarray of shape (n_features,)
        At index k - 1, how many of the top k won their place in a tie with features left out.
    k_ : int
        The number of features that are kept.
    outcome_ : {"classes", "continuous", "survival"}
        What `y` was taken for.
    labels_ : ndarray
        The classes, in order of first appearance. Empty for other outcomes.

    Notes
    -----
    Scores that agree to a relative 1e-12 are tied. In simbench's filters, forest and linear models,
    a constant feature scores 0. A feature that varies only between classes has an infinite F and t.

    In the selectors that look for neighbours, a row's own group is never its neighbour. The copies
    of a row in a bootstrap count once as neighbours, and by their number in every average.
    """

    #: Raise it when a change alters the results, so that stored ones are recomputed.
    result_version: ClassVar[int] = 1
    #: False for controls, which the analysis keeps apart from the selectors.
    sees_labels: ClassVar[bool] = True
    #: The outcomes that it has a form for: any of "classes", "continuous" and "survival".
    outcomes: ClassVar[tuple[str, ...]] = ("classes",)
    #: Its name in the report, and what it does.
    _term: ClassVar[Term] = Term("")
    #: Why its scores tie, which the report then explains and does not warn of.
    _if_tied: ClassVar[str] = "Scores tie where there are few samples or few distinct values."

    def __init__(self, k: Count | None = None, *, random_state: Seed = None) -> None:
        self.k = k
        self.random_state = random_state

    @classmethod
    def _describe(cls, arguments: dict[str, Any], wrapped: list[Term]) -> Term:
        """Return its term, given the arguments that are not defaults and the selectors in them."""
        return cls._term

    @property
    def depends_on_k(self) -> bool:
        """Whether another k changes the ranking. If not, one fit serves every k."""
        return False

    @property
    def promise(self) -> Promise:
        """The error rate that the natural subset is meant to stay within."""
        return Promise()

    def takes(self, outcome: str) -> bool:
        """Say whether the selector has a form for a kind of outcome.

        Parameters
        ----------
        outcome : {"classes", "continuous", "survival"}
            The kind.

        Returns
        -------
        bool
            True if `fit` accepts it.
        """
        return outcome in self.outcomes

    def _check_settings(self) -> None:
        """Refuse settings that do not go together. A study calls it before any work."""

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        *,
        outcome: OutcomeName | None = None,
    ) -> Self:
        """Rank the columns of X.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Numbers, with no missing values.
        y : array-like of shape (n_samples,)
            Class labels, a continuous response, or a structured array of `event` and `time`.
        groups : array-like of shape (n_samples,), optional
            Rows with one value, such as a patient's, stay on one side of every inner split.
        outcome : {"classes", "continuous", "survival"}, optional
            The kind of `y`. By default, numbers with fractions are continuous, a structured array
            is survival, and all else is classes.

        Returns
        -------
        self
            The fitted estimator.
        """
        own_class: type = type(self)
        settings = {name: getattr(self, name) for name in _parameter_names(own_class)}
        check_arguments(own_class, settings)
        self._check_settings()
        check_arguments(RankingSelector.fit, {"outcome": outcome})
        matrix, labels = self._validated(X, y)
        n_features = matrix.shape[1]
        self.k_ = min(DEFAULT_K, n_features) if self.k is None else int(self.k)
        if self.k_ > n_features:
            raise InputError(
                f"k is {self.k_}, but X has only {n_features} feature(s). Choose a smaller k."
            )
        kind = OUTCOMES[outcome] if outcome else outcome_of(labels)
        if not self.takes(kind.name):
            raise InputError(
                f"{self._name} has no form for {kind.in_words}, which y is. Choose another."
            )
        self.outcome_, target = kind.name, self._encoded(kind, labels)
        group_codes = None if groups is None else _encode_groups(np.asarray(groups), len(labels))

        rng = _generator(self.random_state)
        self.natural_support_: NDArray[np.bool_] | None = None
        with taken_as(kind):
            self.scores_ = self._score(matrix, target, group_codes, rng)
        order, self.n_by_lot_ = self._rank(rng)
        self.ranking_ = np.empty(n_features, dtype=np.intp)
        self.ranking_[order] = np.arange(1, n_features + 1)
        return self

    def _validated(self, X: ArrayLike, y: ArrayLike) -> tuple[Matrix, NDArray[Any]]:
        if plain := take_as_is(self, X, y):
            return np.ascontiguousarray(plain[0]), plain[1]
        options: dict[str, Any] = {"dtype": np.float64, "order": "C", "ensure_min_samples": 2}
        if has_event_and_time(y):
            labels = as_survival(y)
            matrix, _ = validate_data(self, X, labels["time"], **options)
        else:
            matrix, labels = validate_data(self, X, y, **options)
        if not has_finite_squares(matrix):
            raise InputError(
                f"X holds values as large as {np.abs(matrix).max():.3g}, whose squares overflow. "
                "Rescale it, and mark missing values as NaN before imputing them."
            )
        return matrix, labels

    @property
    def _name(self) -> str:
        return type(self).__name__

    def _encoded(self, outcome: Outcome, y: NDArray[Any]) -> Target:
        classes, target = outcome.encode(y)
        self.labels_ = np.array([]) if classes is None else classes
        return target

    def _decoded(self, y: Target) -> NDArray[Any]:
        """Return the `y` of `_score` as other estimators take it: classes by their names."""
        return self.labels_[y] if len(self.labels_) else y

    def _score(
        self, X: Matrix, y: Target, groups: Codes | None, rng: np.random.Generator
    ) -> Scores:
        """Score each column, and set `natural_support_` if the method has a subset of its own.

        Parameters
        ----------
        X : ndarray of float, shape (n_samples, n_features)
            Checked and finite. It may be the caller's own array, so do not change it.
        y : ndarray of shape (n_samples,)
            Classes are numbered from 0 in order of first appearance, so that their names cannot
            matter; `labels_[y]` gives the names back. A continuous `y` holds floats, and a survival
            `y` has the fields `event` and `time`. `outcome_` says which it is.
        groups : ndarray of int, shape (n_samples,), or None
            Rows with one number must stay on one side of any split that you make.
        rng : numpy.random.Generator
            The source of all random numbers, seeded from `random_state`.

        Returns
        -------
        ndarray of shape (n_features,)
            Higher is better. NaN ranks last.
        """
        raise NotImplementedError

    def _rank(self, rng: np.random.Generator) -> Ranking:
        """Order the columns. Override it where the scores alone do not give the order."""
        return rank_by_score(self.scores_, rng)

    def _get_support_mask(self) -> NDArray[np.bool_]:
        check_is_fitted(self)
        return self.ranking_ <= self.k_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


@cache
def _parameter_names(selector_class: type) -> tuple[str, ...]:
    return tuple(inspect.signature(selector_class).parameters)


def _encode_groups(groups: NDArray[Any], n_rows: int) -> Codes:
    if groups.shape != (n_rows,):
        raise InputError(
            f"groups has shape {groups.shape}, but X has {n_rows} rows. Give one group per row."
        )
    return by_appearance(groups)


def _generator(random_state: Seed) -> np.random.Generator:
    if isinstance(random_state, int | np.integer):
        return np.random.default_rng(random_state)
    return np.random.default_rng(check_random_state(random_state).randint(2**31))
