"""The true effects behind observed z statistics, by empirical Bayes.

Each feature has a z for every contrast between the classes. The prior gives a weight to each
size of effect, in any direction. Its weights are fitted by maximum likelihood, so it can be sparse,
dense, or have many effects of one size.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import ive, ndtr
from scipy.stats import rankdata

Matrix = NDArray[np.float64]
Floats = NDArray[np.floating]

SIZE_STEP = 0.5
BLUR = 0.25  # Of each size. Without it the effects clump, and tie for the last of the top k.
EM_STEPS = 200
NULL_PSEUDO_SHARE = 0.009  # Where the data cannot tell, no effect is preferred.


@dataclass(frozen=True, eq=False)
class Posterior:
    z: Matrix
    noise_variance: float
    #: The prior's sizes, and by feature the cumulative chances of having each.
    sizes: Matrix
    chances: Matrix

    @classmethod
    def fit(cls, z: Matrix, noise_variance: float) -> "Posterior":
        """`z` has a row per contrast and a column per feature."""
        lengths, order = lengths_of(z), len(z) / 2 - 1
        sizes = np.arange(0, lengths.max() + SIZE_STEP, SIZE_STEP)[:, None]
        variances = noise_variance + (BLUR * sizes) ** 2
        # The density of z around a point at a given distance from 0, averaged over its directions.
        pull = np.maximum(sizes * lengths / variances, 1e-9)
        likelihood = np.exp(-((sizes - lengths) ** 2) / variances / 2) * ive(order, pull)
        likelihood = likelihood / pull**order / variances ** (len(z) / 2) + 1e-300
        weights = np.append(0.5, np.full(len(sizes) - 1, 0.5 / len(sizes)))
        for _ in range(EM_STEPS):
            weights *= likelihood @ (1 / (weights @ likelihood))
            weights[0] += NULL_PSEUDO_SHARE * min(1000, len(lengths))
            weights /= weights.sum()
        chances = (weights[:, None] * likelihood).cumsum(axis=0)
        return cls(z, noise_variance, sizes.ravel(), chances / chances[-1])

    def draw(self, draw_noise: Callable[[], Floats], rng: np.random.Generator) -> Matrix:
        """Return possible true values of z. The noise is standard normal, correlated as z's is."""
        lengths = lengths_of(self.z)
        observed = self.z / lengths
        size = self.sizes[(self.chances < ndtr((draw_noise() * observed).sum(axis=0))).sum(axis=0)]
        blur = (BLUR * size) ** 2
        pull = size * lengths / (self.noise_variance + blur)
        # Close to von Mises and Fisher's law of the direction, which with two classes is a sign.
        direction = np.sqrt(pull) * observed + rng.standard_normal(observed.shape)
        kept = blur / (blur + self.noise_variance)
        mean = (1 - kept) * size * direction / lengths_of(direction) + kept * self.z
        return mean + np.sqrt(kept * self.noise_variance) * draw_noise()


def lengths_of(vectors: Matrix) -> Matrix:
    return np.maximum(np.linalg.norm(vectors, axis=0), 1e-9)


def signal_p(squares: Matrix) -> float:
    """Test the first row of squared z values against the others, which had shuffled labels.

    The statistic is the most unusual of four means: of the best feature, the best ten, the best
    tenth and all. So one strong feature is found, and so are many weak ones.
    """
    n_features = squares.shape[1]
    sums = np.sort(squares, axis=1)[:, ::-1].cumsum(axis=1)
    tops = np.clip([1, 10, n_features // 10, n_features], 1, n_features)
    places = rankdata(-sums[:, tops - 1].round(9), "max", axis=0).min(axis=1)
    return float(np.mean(places <= places[0]))
