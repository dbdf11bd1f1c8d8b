"""Where a file contradicts what planted data takes for granted."""

from collections.abc import Iterator

import numpy as np
from scipy import stats

from simbench.data.dataset import Dataset
from simbench.data.generators.strength import class_means
from simbench.outcomes import by_appearance
from simbench.preprocessing.columns import impute
from simbench.preprocessing.steps import Preprocessing
from simbench.selectors.anova import f_statistic

FALSE_DISCOVERY_RATE = 0.05
MAX_EXCESS_KURTOSIS = 1.5  # Of the median feature; a normal law has 0.
MAX_TIED = 0.2


def contradictions(file: Dataset, n_relevant: int, log_first: bool) -> Iterator[str]:
    """Yield a clause for each assumption that the file plainly breaks."""
    X = Preprocessing(log=log_first).take_log(file.X)
    tied = np.mean(np.fmin.reduce(X) == X, axis=0)
    X, y = impute(X, X[:0])[0], by_appearance(file.y)
    varies = (X[0] != X).any(axis=0)
    X = np.ascontiguousarray(X[:, varies])

    p_values = stats.f.sf(f_statistic(X, y), y.max(), len(y) - y.max() - 1)
    n_clear = int(np.sum(stats.false_discovery_control(p_values) <= FALSE_DISCOVERY_RATE))
    if n_clear > 1.5 * n_relevant + 2:
        yield f"{n_clear:,} features differ clearly between the classes, not {n_relevant}"
    residuals = X - class_means(X, y)[y]
    kurtosis = (residuals**4).mean(axis=0) / np.maximum((residuals**2).mean(axis=0) ** 2, 1e-300)
    if np.median(kurtosis) - 3 > MAX_EXCESS_KURTOSIS:
        yield "its values have heavier tails than a normal law"
    if (share := tied[varies].mean() - 1 / len(y)) > MAX_TIED:
        yield f"{share:.0%} of its values are zeros, or another least value"
    if file.groups is not None and len(set(file.groups)) < len(y):
        yield "its samples come in groups"
