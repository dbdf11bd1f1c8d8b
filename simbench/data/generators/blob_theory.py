"""The theory of Gaussian blobs: their Bayes error, what the F-test recovers, and their sigma.

The last is solved for, so that given centres have a wanted Bayes error or N4.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import special
from scipy.optimize import brentq

from simbench.arrays import Floats, Indices
from simbench.data.dataset import Dataset
from simbench.errors import InputError
from simbench.seeds import stream

# Past this, a feature beats every noise feature to double precision, and SciPy grows slow.
CERTAIN_NONCENTRALITY = 1e4
N4_ROWS = 8000  # N4 is averaged over samples with this many rows in all: about 0.005 of error.


@dataclass(frozen=True, eq=False)
class Blobs:
    """Classes that are normal around `centres` (classes x features), with one `sigma`."""

    centres: Floats
    sigma: float

    def facts(self, dataset: Dataset) -> dict[str, float]:
        """Return the Bayes error, and the F-test's recovery with k = the relevant features."""
        sizes = np.bincount(dataset.y, minlength=len(self.centres))
        found = f_test_found(self.centres, self.sigma, sizes, dataset.X.shape[1])
        return {
            "solved_sigma": self.sigma,
            "bayes_error": bayes_error(self.centres, self.sigma, sizes),
            "f_test_recall": float(found.mean()),
            "f_test_exact_recovery": float(found[-1]),
        }


@cache
def _normal_points(n_dimensions: int) -> Floats:
    """Return fixed quasi-random standard normal points, a column for each."""
    from scipy.stats import qmc

    return qmc.MultivariateNormalQMC(np.zeros(n_dimensions), rng=0).random(2**14).T.copy()


def bayes_error(centres: Floats, sigma: float, sizes: Indices) -> float:
    """Return the error of the best classifier, by quasi-Monte Carlo (good to about 0.001)."""
    priors = sizes / sizes.sum()
    # Only the span of the centres matters, which has no more dimensions than there are classes.
    means = np.asarray(np.linalg.qr(centres.T, mode="r")).T / sigma
    projected = means @ _normal_points(means.shape[1])
    offsets = means @ means.T - 0.5 * (means**2).sum(axis=1) + np.log(priors)
    errors = []
    for label, offset in enumerate(offsets):
        log_posterior = projected + offset[:, None]
        errors.append(np.mean(log_posterior.max(axis=0) > log_posterior[label]))
    return float(priors @ errors)


def f_test_found(centres: Floats, sigma: float, sizes: Indices, n_features: int) -> Floats:
    """Return P(the F-test's top r holds at least m of the r relevant features), for m = 1..r.

    The statistics are independent: noncentral F for a relevant feature, central for noise. At
    least m are in the top r when m of them beat the (r - m + 1)-th largest noise statistic,
    whose law is a beta order statistic. The last value is exact recovery; the mean is recall.
    """
    n_classes, n_relevant = centres.shape
    n_noise = n_features - n_relevant
    degrees = n_classes - 1, sizes.sum() - n_classes
    spread = sizes @ (centres - sizes @ centres / sizes.sum()) ** 2
    noncentrality = np.minimum(spread / sigma**2, CERTAIN_NONCENTRALITY)
    quantiles, weights = _unit_quadrature()

    at_least = np.ones(n_relevant)
    for rival in range(1, min(n_relevant, n_noise) + 1):
        thresholds = special.fdtri(
            *degrees, special.betaincinv(n_noise - rival + 1, rival, quantiles)
        )
        beaten = np.nan_to_num(special.ncfdtr(*degrees, noncentrality[:, None], thresholds))
        n_winners = np.zeros((n_relevant + 1, len(quantiles)))
        n_winners[0] = 1
        for loses in beaten:
            n_winners = n_winners * loses + np.roll(n_winners, 1, axis=0) * (1 - loses)
        needed = n_relevant - rival + 1
        at_least[needed - 1] = n_winners[needed:].sum(axis=0) @ weights
    return np.minimum(at_least, 1)


@cache
def _unit_quadrature() -> tuple[Floats, Floats]:
    """Return the nodes and weights of Gauss-Legendre quadrature from 0 to 1."""
    nodes, weights = np.polynomial.legendre.leggauss(48)
    return (nodes + 1) / 2, weights / 2


def sigma_for_bayes_error(target: float, centres: Floats, sizes: Indices) -> float:
    """Return the sigma at which the best classifier errs on a share `target` of the rows."""
    return _solve(
        "target_bayes_error",
        target,
        lambda sigma: bayes_error(centres, sigma, sizes),
        centres,
        "even a guess of the largest class errs no more than",
    )


def sigma_for_n4(target: float, centres: Floats, sizes: Indices) -> float:
    """Return the sigma at which N4 on the relevant columns is `target`, on average."""
    from simbench.measures import complexity

    y = np.repeat(np.arange(len(sizes)), sizes)
    # The same draws at every sigma make the mean a steadily rising function of it.
    draws = stream("N4").standard_normal((max(1, N4_ROWS // len(y)), len(y), centres.shape[1]))

    def mean_n4(sigma: float) -> float:
        values = [
            complexity(centres[y] + sigma * draw, y, ["N4"], random_state=seed)["N4"]
            for seed, draw in enumerate(draws)
        ]
        return float(np.mean(values))

    return _solve("target_n4", target, mean_n4, centres, f"at {len(y)} samples N4 levels off near")


def _solve(
    name: str, target: float, measure: Callable[[float], float], centres: Floats, ceiling_is: str
) -> float:
    """Return the sigma at which the rising function `measure` equals `target`.

    If it never does, the error names the setting `name`, and gives `ceiling_is` as the reason.
    """
    low, high = np.log(centres.std(axis=0).mean() * np.array([1e-4, 1e2]))
    ceiling = measure(np.exp(high))
    if target >= ceiling:
        raise InputError(
            f"{name} is {target}, which is out of reach: {ceiling_is} {ceiling:.2f}. "
            "Ask for less than that."
        )
    root = brentq(lambda log_sigma: measure(np.exp(log_sigma)) - target, low, high, xtol=1e-3)
    return float(np.exp(root))
