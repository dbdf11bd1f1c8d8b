"""What theory says of Gaussian blobs: the Bayes error, and what the F-test recovers."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy import special

from simbench.data.dataset import Dataset

Floats = NDArray[np.float64]

# Past this, a feature beats every noise feature to double precision, and SciPy grows slow.
CERTAIN_NONCENTRALITY = 1e4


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
    from scipy.stats import qmc

    return qmc.MultivariateNormalQMC(np.zeros(n_dimensions), rng=0).random(2**14).T.copy()


def bayes_error(centres: Floats, sigma: float, sizes: NDArray[np.intp]) -> float:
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


def f_test_found(centres: Floats, sigma: float, sizes: NDArray[np.intp], n_features: int) -> Floats:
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
    nodes, weights = np.polynomial.legendre.leggauss(48)
    return (nodes + 1) / 2, weights / 2
