"""95% intervals that keep their coverage with few replicates of bounded scores."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

from simbench.arrays import Floats
from simbench.stats.estimate import ALPHA, Estimate

Z = float(special.ndtri(1 - ALPHA / 2))
# With 1, the worst coverage in tests/stats falls below 93%. A score that is 0 in 30% of replicates
# and else 1 is then covered only 83% of the time by five replicates.
FEWEST_UNSEEN = 1.25
MAX_JACKKNIFE_GROUPS = 10

Bounds = tuple[Floats, Floats]


def bounded_mean_interval(
    n: Any, mean: Any, variance: Any, bounds: tuple[Any, Any], step: Any, n_cells: Any = 1
) -> Bounds:
    """Return an interval for the mean of a score between two bounds; none from one value.

    Recall is often 1 in every replicate, where a t interval has no width. So each side also
    allows for rare replicates at its bound, which n draws may have missed. For a score of 0 or 1
    their share is the rule of three's 3 / n. It is less for a score that moves in a finer `step`,
    and for a mean over `n_cells`, which seldom all fail together.
    `variance` is that of the n values, with divisor n.
    """
    lowest, highest = bounds
    n = np.where(np.asarray(n) > 1, n, np.nan)
    margin = special.stdtrit(n - 1, 1 - ALPHA / 2) * standard_error(n, variance)
    coarseness = np.minimum(1, step / (highest - lowest))
    unseen = (FEWEST_UNSEEN + (3 - FEWEST_UNSEEN) * coarseness) / n / np.sqrt(n_cells)
    down, up = (np.hypot(margin, unseen * (bound - mean)) for bound in bounds)
    return np.maximum(mean - down, lowest), np.minimum(mean + up, highest)


def standard_error(n: Any, variance: Any) -> Any:
    """Return the standard error of a mean of n values; NaN for a single value.

    `variance` has the divisor n.
    """
    return np.sqrt(variance / np.where(np.asarray(n) > 1, np.asarray(n) - 1, np.nan))


def error_behind(estimate: Estimate, degrees: float, bounds: tuple[float, float]) -> float:
    """Return the standard error of a t interval, from a side that no bound has cut."""
    value, *ends = estimate
    whole = [abs(end - value) for end, bound in zip(ends, bounds, strict=True) if end != bound]
    return whole[0] / float(special.stdtrit(degrees, 1 - ALPHA / 2)) if whole else np.nan


def clopper_pearson(n: Any, share: Any) -> Bounds:
    """Return the exact interval for a share of n trials; none from one trial."""
    n = np.where(np.asarray(n) > 1, n, np.nan)
    hits = n * np.asarray(share)
    low = np.where(hits <= 0, 0.0, special.betaincinv(hits, n - hits + 1, ALPHA / 2))
    high = np.where(hits >= n, 1.0, special.betaincinv(hits + 1, n - hits, 1 - ALPHA / 2))
    return low, high


def wilson(n: Any, share: Any) -> Bounds:
    """Return Wilson's interval for a share of n trials."""
    centre = (n * share + Z**2 / 2) / (n + Z**2)
    margin = Z * np.sqrt(n * share * (1 - share) + Z**2 / 4) / (n + Z**2)
    return np.clip(centre - margin, 0, share), np.clip(centre + margin, share, 1)


def share_error(n: Any, share: Any) -> Any:
    """Return the standard error of a share of n trials."""
    return np.sqrt(share * (1 - share) / n)


def concordance_interval(n_events: Any, c: Any) -> Bounds:
    """Return an interval for Harrell's C: that of a share of two trials for each event."""
    return wilson(2 * n_events, c)


def log_ratio_error(n: Any, r2: Any, excess: Any, *, is_rmse: bool = False) -> Any:
    """Return the standard error of the logarithm of 1 - R², or of the RMSE, on n test rows.

    1 - R² is a ratio of two variances. For normal values its logarithm has a variance of at most
    4 / n, whatever their correlation. The outcome's `excess` kurtosis adds to that, and so does
    that of the errors, which is the higher the less of the outcome they make up. The RMSE lacks the
    outcome's variance, which would rise and fall with it, so there both count twice.
    """
    of_errors = np.minimum(excess / np.clip(1 - r2, 0.4, 1) ** 2, n)
    if is_rmse:
        return np.sqrt((4 + 2 * (excess + of_errors)) / n) / 2
    return np.sqrt((4 + excess + of_errors) / n)


def excess_kurtosis(values: Floats) -> float:
    """Return by how much a sample's kurtosis clearly exceeds the normal law's; else 0."""
    squares = (values - values.mean()) ** 2
    excess = np.mean((squares / squares.mean()) ** 2) - 3
    return max(0.0, float(excess - np.sqrt(24 / len(values))))


def r2_interval(n: Any, r2: Any, excess: Any = 0) -> Bounds:
    """Return an interval for R squared on n test rows, given the outcome's excess kurtosis."""
    factor = np.exp(_t_quantile(n) * log_ratio_error(n, r2, excess))
    return 1 - (1 - r2) * factor, 1 - (1 - r2) / factor


def rmse_interval(n: Any, rmse: Any, r2: Any = 0, excess: Any = 0) -> Bounds:
    """Return an interval for the RMSE of n test rows. It allows for a kurtosis of 5 at least."""
    factor = np.exp(_t_quantile(n) * log_ratio_error(n, r2, excess, is_rmse=True))
    return rmse / factor, rmse * factor


def _t_quantile(n: Any) -> Any:
    """Return the 97.5% quantile of Student's t with n - 2 degrees of freedom, or at least 1."""
    return special.stdtrit(np.maximum(n - 2, 1), 1 - ALPHA / 2)


def t_estimate(values: ArrayLike, step: float, n_comparisons: int = 1) -> Estimate:
    """Return the mean of one value per replicate, such as a paired difference, by Student's t.

    `step` is the least that a value can move. Two deviations of that size are added to the
    spread, so that values which happen to agree do not give an interval of no width. With
    several comparisons the intervals hold together (Bonferroni).
    """
    known = np.asarray(values, dtype=np.float64)
    known = known[~np.isnan(known)]
    n = len(known)
    if n < 2:
        return Estimate(float(known[0]) if n else np.nan)
    variance = known.var(ddof=1) + 2 * step**2 / (n - 1)
    return t_interval(float(known.mean()), np.sqrt(variance / n), n - 1, n_comparisons)


def t_interval(value: float, error: float, degrees: float, n_comparisons: int = 1) -> Estimate:
    """Return a t interval from a standard error."""
    margin = float(special.stdtrit(degrees, 1 - ALPHA / 2 / n_comparisons) * error)
    return Estimate(value, value - margin, value + margin)


def plain_t_interval(n: Any, mean: Any, variance: Any) -> Bounds:
    """Return Student's interval, which has no width if all values agree.

    `variance` is that of the n values, with divisor n.
    """
    margin = special.stdtrit(np.maximum(n - 1, 1), 1 - ALPHA / 2) * standard_error(n, variance)
    return mean - margin, mean + margin


def unbounded_mean_interval(n: Any, mean: Any, variance: Any) -> Bounds:
    """Return Student's interval for a score of unknown bounds; none if all values agree."""
    return plain_t_interval(n, mean, np.where(np.asarray(variance) > 0, variance, np.nan))


def grouped_jackknife(runs: NDArray[Any], statistic: Callable[[NDArray[Any]], float]) -> Estimate:
    """Return any statistic of independent runs, with an interval from leaving out each tenth."""
    value, n_groups = statistic(runs), min(MAX_JACKKNIFE_GROUPS, len(runs))
    if n_groups < 3 or np.isnan(value):
        return Estimate(value)
    groups = np.arange(len(runs)) % n_groups
    error = np.sqrt(
        (n_groups - 1) * np.var([statistic(runs[groups != g]) for g in range(n_groups)])
    )
    return t_interval(value, error, n_groups - 1) if error > 1e-12 * abs(value) else Estimate(value)
