"""How strong a real dataset's signal is, once the luck of being among the top is taken out.

The largest of thousands of observed effects are too large, even in pure noise. So they are shrunk
until data simulated with them has top F values like the file's.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq

from simbench.data.generators.background import Background, Matrix
from simbench.resampling import shuffled_labels
from simbench.seeds import stream

N_PERMUTATIONS = 199
N_SIMULATIONS = 200
# The file's top F values lie at this quantile of the simulated ones: a 95% interval by inversion.
QUANTILES = {"low": 0.975, "estimate": 0.5, "high": 0.025}

Codes = NDArray[np.intp]


def class_means(X: Matrix, y: Codes) -> Matrix:
    members = y == np.arange(y.max() + 1)[:, None]
    return members @ X / members.sum(axis=1, keepdims=True)


def between_squares(means: Matrix, sizes: Codes) -> Matrix:
    """Return the between-class sum of squares; the classes are the last axis but one."""
    overall = sizes @ means / sizes.sum()
    return sizes @ (means - overall[..., None, :]) ** 2


def _sums_of_squares(X: Matrix, y: Codes) -> tuple[Matrix, Matrix, Matrix]:
    means = class_means(X, y)
    return means, between_squares(means, np.bincount(y)), ((X - means[y]) ** 2).sum(axis=0)


def _top_level(between: Matrix, within: Matrix, n_top: int) -> Matrix:
    """Return the mean logarithm of the largest F values, but for a constant."""
    ratios = between / np.maximum(within, 1e-12)
    return np.log(np.partition(ratios, -n_top, axis=-1)[..., -n_top:] + 1e-12).mean(axis=-1)


def permutation_p(X: Matrix, y: Codes, groups: NDArray[np.generic] | None, n_top: int) -> float:
    """Return how often shuffled labels give top F values as large as the true labels do."""
    total, sizes, rng = X.var(axis=0) * len(X), np.bincount(y), stream("permutations")
    labelings = [y, *(shuffled_labels(y, groups, rng) for _ in range(N_PERMUTATIONS))]
    levels = []
    for labels in labelings:
        between = between_squares(class_means(X, labels), np.bincount(labels, minlength=len(sizes)))
        levels.append(_top_level(between, total - between, n_top))
    return float(np.mean(np.array(levels) >= levels[0] - 1e-9))


def shrunk_effects(
    X: Matrix, y: Codes, columns: Codes, background: Background
) -> dict[str, Matrix]:
    """Return the class means to plant in `columns`, at each of the `QUANTILES`.

    X has unit variance within the classes.
    """
    sizes, n_top = np.bincount(y), len(columns)
    means, between, within = _sums_of_squares(X, y)
    observed, noncentrality = means[:, columns] - X[:, columns].mean(axis=0), between[columns]

    def shrink(amount: float) -> Matrix:
        # Weak effects owe the most to luck, so they lose the most. Below zero, all of them grow.
        if amount < 0:
            return observed * np.exp(-amount)
        return observed * np.sqrt(noncentrality / (noncentrality + np.expm1(4 * amount)))

    simulated, wanted = _simulator(y, columns, background), _top_level(between, within, n_top)
    effects = {}
    for name, quantile in QUANTILES.items():

        def excess(amount: float, quantile: float = quantile) -> float:
            return float(np.quantile(simulated(shrink(amount)), quantile) - wanted)

        least, most = -3.0, np.log(100 * noncentrality.max() + sizes.sum()) / 4
        if excess(most) >= 0 or excess(least) <= 0:
            effects[name] = shrink(most if excess(most) >= 0 else least)
        else:
            effects[name] = shrink(brentq(excess, least, most, xtol=1e-3))
    return effects


def _simulator(y: Codes, columns: Codes, background: Background) -> Callable[[Matrix], Matrix]:
    """Return a function from planted class means to the top F level of many datasets.

    The backgrounds are drawn once: planting moves the class means and nothing else.
    """
    sizes, n_top, rng = np.bincount(y), len(columns), stream("calibration")
    noise_means, rival_betweens, withins = [], [], []
    for _ in range(N_SIMULATIONS):
        means, between, within = _sums_of_squares(background.draw(len(y), rng), y)
        between[columns] = 0
        rivals = np.argpartition(between / within, -n_top)[-n_top:]
        noise_means.append(means[:, columns])
        rival_betweens.append(between[rivals])
        withins.append(np.append(within[columns], within[rivals]))
    noise, rivals_between, all_within = map(np.array, (noise_means, rival_betweens, withins))

    def levels(effects: Matrix) -> Matrix:
        between = np.hstack([between_squares(noise + effects, sizes), rivals_between])
        return _top_level(between, all_within, n_top)

    return levels
