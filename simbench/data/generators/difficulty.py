"""Difficulty on demand: the sigma at which given centres have a wanted Bayes error or N4."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq

from simbench.data.generators.blob_theory import Floats, bayes_error
from simbench.errors import InputError
from simbench.seeds import stream

N4_ROWS = 8000  # N4 is averaged over samples with this many rows in all: about 0.005 of error.


def sigma_for_bayes_error(target: float, centres: Floats, sizes: NDArray[np.intp]) -> float:
    """Return the sigma at which the best classifier errs on a share `target` of the rows."""
    return _solve(
        "target_bayes_error",
        target,
        lambda sigma: bayes_error(centres, sigma, sizes),
        centres,
        "even a guess of the largest class errs no more than",
    )


def sigma_for_n4(target: float, centres: Floats, sizes: NDArray[np.intp]) -> float:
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
    low, high = np.log(centres.std(axis=0).mean() * np.array([1e-4, 1e2]))
    ceiling = measure(np.exp(high))
    if target >= ceiling:
        raise InputError(
            f"{name} is {target}, which is out of reach: {ceiling_is} {ceiling:.2f}. "
            "Ask for less than that."
        )
    root = brentq(lambda log_sigma: measure(np.exp(log_sigma)) - target, low, high, xtol=1e-3)
    return float(np.exp(root))
