"""Stability selection: the Lasso on many halves of the rows, and its bound on false selections."""

import math
from bisect import bisect_right
from dataclasses import replace
from functools import lru_cache
from typing import Literal

import numpy as np
from scipy.optimize import brentq, minimize_scalar

from simbench.arrays import Codes, Floats, Matrix
from simbench.linear import with_intercept, without
from simbench.parameters import Count, Positive, Share
from simbench.phrases import Term
from simbench.selectors._kernels.lasso_path import LassoProblem
from simbench.selectors._kernels.moments import centred_part, unit_columns
from simbench.selectors._one_vs_rest import targets_of
from simbench.selectors._rows import GroupSampler
from simbench.selectors.base import Promise, Seed, TakesResponse, Target
from simbench.selectors.ranking import Ranking, rank_by_score

Assumption = Literal["none", "unimodal", "r_concave"]

_ALPHA_RATIO = 0.001  # A path that has not filled its places by this share of alpha stops.


class StabilitySelector(TakesResponse):
    """Rank features by the share of half-samples in which they are first to enter the Lasso.

    The halves come in complementary pairs [1]_ [2]_, stratified and with each group on one side.
    Features are standardised, and each class faces the rest. Equal shares are ordered by the mean
    alpha at which the features enter, or would.

    Parameters
    ----------
    k : int or None
        How many features to keep. None keeps 10, or all if there are fewer.
    n_pairs : int
        How often the rows are split in two.
    n_selected : int or None
        How many features each half picks. None takes the square root of 0.8 p, rounded up.
    picks : {"entered", "active"}
        The first features ever to enter the path, or those in the model when it first has that
        size. R's stabs and hdi take the second.
    threshold : float
        The share that admits a feature to the natural subset.
    max_false : float or None
        The expected number of false selections to stay within. Without `n_selected`, that becomes
        as large as the bound allows. If this is not enough, the threshold is raised.
    assumption : {"unimodal", "none", "r_concave"}
        What the bound assumes of a noise feature's share [2]_. The values are those of R's stabs.
    random_state : int, RandomState or None
        Seeds the tie-breaks, and whatever else is random.

    Attributes
    ----------
    n_selected_, threshold_ : int, float
        As they were used. The threshold is infinite if no share could meet `max_false`.
    false_bound_ : float
        The bound that these two give.

    References
    ----------
    .. [1] Meinshausen and Bühlmann (2010). Stability Selection. Journal of the Royal Statistical
       Society B 72(4).
    .. [2] Shah and Samworth (2013). Variable Selection with Error Control: Another Look at
       Stability Selection. Journal of the Royal Statistical Society B 75(1).
    """

    _traits = replace(
        TakesResponse._traits,
        term=Term(
            "Stability selection",
            "Counts how often the Lasso picks each feature on random halves of the samples",
            "Meinshausen and Bühlmann (2010)",
        ),
        allows_for_adjustment=True,
        methods=(
            "Stability selection used the complementary pairs of halves, and the bound on false "
            "selections, of Shah and Samworth (2013)."
        ),
    )
    # Selectors that were pickled before these existed take them from here.
    picks: str = "entered"
    max_false: float | None = None
    assumption: Assumption = "unimodal"

    def __init__(
        self,
        k: Count | None = None,
        *,
        n_pairs: Count = 50,
        n_selected: Count | None = None,
        picks: Literal["entered", "active"] = "entered",
        threshold: Share = 0.6,
        max_false: Positive | None = None,
        assumption: Assumption = "unimodal",
        random_state: Seed = None,
    ) -> None:
        super().__init__(k, random_state=random_state)
        self.n_pairs = n_pairs
        self.n_selected = n_selected
        self.picks = picks
        self.threshold = threshold
        self.max_false = max_false
        self.assumption = assumption

    @property
    def promise(self) -> Promise:
        return Promise(false_positives=self.max_false)

    def _choose_size_and_threshold(self, n_features: int) -> None:
        """Choose the size of each half's selection and the threshold."""

        def bound(size: int, threshold: float) -> float:
            return false_bound(n_features, size, threshold, self.n_pairs, self.assumption)

        size, threshold = self.n_selected or math.ceil(math.sqrt(0.8 * n_features)), self.threshold
        if (most := self.max_false) is not None:
            most *= 1 + 1e-9
            if self.n_selected is None:
                sizes = range(1, n_features + 1)
                size = max(1, bisect_right(sizes, most, key=lambda each: bound(each, threshold)))
            shares = (n / (2 * self.n_pairs) for n in range(2 * self.n_pairs + 1))
            options = (threshold, *(share for share in shares if share > threshold))
            threshold = next((each for each in options if bound(size, each) <= most), math.inf)
        self.n_selected_, self.threshold_ = size, threshold
        self.false_bound_ = bound(size, threshold) if threshold <= 1 else 0.0

    def _score(
        self, X: Matrix, y: Target, groups: Codes | None, rng: np.random.Generator
    ) -> Floats:
        """Return the share of the halves that pick each feature."""
        n_features = X.shape[1]
        self._choose_size_and_threshold(n_features)
        n_selected = self.n_selected_
        X, targets, sampler = unit_columns(X), targets_of(y), GroupSampler(y, groups)
        picks, self._priority = np.zeros((2, n_features))
        for _ in range(self.n_pairs):
            for rows in filter(len, sampler.halves(rng)):
                # Of identical columns the Lasso keeps the first, so a shuffle says which that is.
                shuffle = rng.permutation(n_features)
                half = centred_part(X, rows, shuffle)
                if self.max_false is not None and self._context.adjusted_for is not None:
                    # The bound needs independent halves, so each is adjusted by itself.
                    half = without(half, with_intercept(self._context.adjusted_for[rows]))
                entry, priority = _first_entries(
                    half, targets[:, rows], n_selected, self.picks == "active"
                )
                first = np.argsort(-entry, kind="stable")[:n_selected]
                picks[shuffle[first]] += entry[first] > 0
                self._priority[shuffle] += priority
        shares = picks / (2 * self.n_pairs)
        self.natural_support_ = shares >= self.threshold_
        return shares

    def _rank(self, rng: np.random.Generator) -> Ranking:
        return rank_by_score(self.scores_, rng, then=self._priority)


def _first_entries(
    X: Matrix, targets: Matrix, n_entries: int, forget: bool
) -> tuple[Floats, Floats]:
    """Return each feature's earliest entry and highest priority on any target's path."""
    problem = LassoProblem(X, share_gram=False)
    paths = [
        problem.path(
            target, np.array([problem.largest_alpha(target) * _ALPHA_RATIO]), n_entries, forget
        )
        for target in targets
    ]
    _, entries, priorities = zip(*paths, strict=True)
    return np.max(entries, axis=0), np.max(priorities, axis=0)


@lru_cache(maxsize=4096)
def false_bound(
    n_features: int, n_selected: int, threshold: float, n_pairs: int, assumption: Assumption
) -> float:
    """Return a bound on the expected number of false selections; `n_features` if there is none.

    Meinshausen and Bühlmann (2010) assume nothing of the law of a noise feature's selection share.
    Shah and Samworth (2013) give tighter bounds if it is unimodal, or r-concave.
    """
    rate, step = n_selected / n_features, 1 / (2 * n_pairs)
    chance = 1.0
    if assumption == "r_concave":
        halves = math.ceil(round(threshold / step, 8))
        # A feature in this many halves is in both halves of at least `halves - n_pairs` pairs.
        in_pairs = _largest_tail(rate**2, halves - n_pairs, n_pairs, -1 / 2)
        chance = min(in_pairs, _largest_tail(rate, halves, 2 * n_pairs, -1 / 4))
    elif threshold > 0.5:
        chance = rate**2 / (2 * threshold - 1)
        least_for_unimodal = 0.5 + max(step, min(rate**2, step + 0.75 * rate**2))
        if assumption == "unimodal" and threshold > 0.75:
            chance = rate**2 * 4 * (1 - threshold + step) / (1 + 2 * step)
        elif assumption == "unimodal" and threshold > least_for_unimodal:
            chance = rate**2 / (2 * (2 * threshold - 1 - step))
    return n_features * min(1.0, chance)


def _largest_tail(share: float, count: int, n_trials: int, r: float) -> float:
    """Return the largest chance of `count` or more, among r-concave laws on 0 to `n_trials`.

    The extreme law has weights (a + i) ** (1 / r) up to some point, and then one smaller weight
    that brings its mean to `share * n_trials`.
    """
    mean, first = share * n_trials, math.ceil(2 * share * n_trials) + 1
    if count < first or first >= n_trials:
        return 1.0

    def weights(a: float, last: int) -> np.ndarray:
        return (1 + np.arange(last + 1) / a) ** (1 / r)

    def a_for(last: int) -> float:
        """Return the a at which the law that stops at `last` has the right mean by itself."""
        return brentq(lambda a: weights(a, last) @ (np.arange(last + 1) - mean), 1e-12, 1e12)

    def chance_below(a: float, last: int) -> float:
        masses = weights(a, last)
        return (
            masses[:count].sum() * (last + 1 - mean) / (masses @ (last + 1 - np.arange(last + 1)))
        )

    ends = {last: a_for(last) for last in range(max(first, count - 1), n_trials + 1)}
    # The tolerance is that of stabs. An exact search gives bounds up to 3% higher.
    options = {"xatol": np.finfo(float).eps ** 0.25}
    searches = (
        minimize_scalar(
            chance_below, bounds=(ends[last + 1], ends[last]), args=(last,), options=options
        )
        for last in list(ends)[:-1]
    )
    return max(1 - float(search.fun) for search in searches)
