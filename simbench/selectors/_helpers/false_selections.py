"""Bounds on the expected number of false selections of stability selection.

Meinshausen and Bühlmann (2010) assume nothing of the law of a noise feature's selection share.
Shah and Samworth (2013) give tighter bounds if it is unimodal, or r-concave.
"""

import math
from functools import lru_cache
from typing import Literal

import numpy as np
from scipy.optimize import brentq, minimize_scalar

Assumption = Literal["none", "unimodal", "r_concave"]


@lru_cache(maxsize=4096)
def false_bound(
    n_features: int, n_selected: int, threshold: float, n_pairs: int, assumption: Assumption
) -> float:
    """Return the bound, or `n_features` where the theory gives none."""
    rate, step = n_selected / n_features, 1 / (2 * n_pairs)
    chance = 1.0
    if assumption == "r_concave":
        halves = math.ceil(round(threshold / step, 8))
        # A feature in this many halves is in both halves of at least `halves - n_pairs` pairs.
        in_pairs = _largest_tail(rate**2, halves - n_pairs, n_pairs, -1 / 2)
        chance = min(in_pairs, _largest_tail(rate, halves, 2 * n_pairs, -1 / 4))
    elif threshold > 0.5:
        chance = rate**2 / (2 * threshold - 1)
        if assumption == "unimodal" and threshold > 0.75:
            chance = rate**2 * 4 * (1 - threshold + step) / (1 + 2 * step)
        elif assumption == "unimodal" and threshold > 0.5 + max(
            step, min(rate**2, step + 0.75 * rate**2)
        ):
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
        """Where the law that stops at `last` has the right mean by itself."""
        return brentq(lambda a: weights(a, last) @ (np.arange(last + 1) - mean), 1e-12, 1e12)

    def chance_below(a: float, last: int) -> float:
        own = weights(a, last)
        return own[:count].sum() * (last + 1 - mean) / (own @ (last + 1 - np.arange(last + 1)))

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
