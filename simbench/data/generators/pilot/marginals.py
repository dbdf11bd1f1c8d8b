"""Each feature's own distribution: the pilot's values, reweighted for each class.

Every simulated value is one that the pilot has, so counts, zeros and tails stay as they are.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri
from scipy.stats import rankdata

Matrix = NDArray[np.float64]
Floats = NDArray[np.floating]

MAX_VALUES = 128  # A larger pilot is thinned to this many quantiles of each feature.
NEWTON_STEPS = 10
# A standard normal is cut into bins, since a table is far quicker than a search.
N_BINS, REACH = 256, 3.2


def normal_scores(X: Matrix) -> Matrix:
    """Replace each value by the mean of a standard normal over the ranks that it shares."""
    n = len(X)
    below, up_to = rankdata(X, "min", axis=0) - 1, rankdata(X, "max", axis=0)
    density = np.exp(-(ndtri(np.arange(n + 1) / n) ** 2) / 2) / np.sqrt(2 * np.pi)
    return (density[below.astype(int)] - density[up_to.astype(int)]) * n / (up_to - below)


@dataclass(frozen=True, eq=False)
class Marginals:
    """`values` has each feature's values in rising order, and `scores` their unit normal scores."""

    values: Matrix
    scores: NDArray[np.float32]

    @classmethod
    def of(cls, X: Matrix, scores: Matrix) -> "Marginals":
        n_kept = min(len(X), MAX_VALUES)
        places = ((np.arange(n_kept) + 0.5) * len(X) / n_kept).astype(int)
        kept = np.sort(scores, axis=0)[places]
        return cls(np.sort(X, axis=0)[places].T.copy(), (kept - kept.mean(axis=0)).astype("f4"))

    def table(self, class_means: Matrix, shares: Matrix) -> NDArray[np.uint8]:
        """Return, by class, feature and bin of a standard normal, the place of its value.

        A logistic model of the class on the score gives the weights. It is fitted so that each
        class has the wanted mean score, while the classes together keep the pilot's distribution.
        """
        differs = class_means.any(axis=0)
        weights = np.ones((len(shares), *self.scores.shape), np.float32)
        weights[..., differs] = _class_chances(
            self.scores[:, differs], class_means[:, None, differs], shares[:, None, None]
        )
        totals = weights.cumsum(axis=1)
        steps = np.rint(_in_bins(ndtri(totals[:, :-1] / totals[:, -1:])).clip(0, N_BINS))
        table = np.zeros((len(shares), len(self.values), N_BINS + 1), np.uint8)
        classes, features = np.arange(len(shares))[:, None], np.arange(len(self.values))
        for step in steps.astype(np.intp).swapaxes(0, 1):
            table[classes, features, step] += 1
        return table[..., :-1].cumsum(axis=2, dtype=np.uint8)

    def draw(self, normal: Floats, y: NDArray[np.intp], table: NDArray[np.uint8]) -> Matrix:
        """Turn standard normals, a row per feature, into samples of the classes `y`."""
        features = np.arange(len(normal))[:, None]
        bins = _in_bins(normal).clip(0, N_BINS - 1).astype(np.intp)
        bins += features * N_BINS
        bins += y * (len(normal) * N_BINS)
        return self.values.take(table.take(bins) + features * self.values.shape[1]).T


def _in_bins(normal: Floats) -> Floats:
    return (normal + REACH) * (N_BINS / 2 / REACH)


def _class_chances(scores: Floats, means: Floats, shares: Floats) -> Floats:
    """Take a fixed number of bounded Newton steps, since a mean may be out of reach."""
    means, shares = means.astype(np.float32), shares.astype(np.float32)
    intercept, slope = np.zeros_like(means), np.zeros_like(means)
    damping = 1 - 1 / len(shares)  # All classes move at once.
    for _ in range(NEWTON_STEPS):
        odds = shares * np.exp(np.clip(intercept + slope * scores, -30, 30))
        chances = odds / odds.sum(axis=0)
        curvature = chances * (1 - chances) + 1e-4
        total = curvature.mean(axis=1, keepdims=True)
        centre = (curvature * scores).mean(axis=1, keepdims=True) / total
        spread = (curvature * (scores - centre) ** 2).mean(axis=1, keepdims=True) + 1e-9
        share_gap = shares - chances.mean(axis=1, keepdims=True)
        mean_gap = shares * means - (chances * scores).mean(axis=1, keepdims=True)
        step = np.clip(damping * (mean_gap - centre * share_gap) / spread, -1, 1)
        slope += step
        intercept += np.clip(damping * share_gap / total, -1, 1) - step * centre
    return chances
