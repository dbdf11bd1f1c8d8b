"""Whether a test can be run on some data, and whether its smallest p-values can be trusted."""

import warnings

import numpy as np
from scipy.special import ndtri

from simbench.arrays import Floats, Matrix
from simbench.errors import InputError, SimbenchWarning
from simbench.linear import basis_of, outcome_columns
from simbench.selectors._kernels.moments import unit_columns
from simbench.selectors._one_vs_rest import targets_of
from simbench.selectors.base import Target

CONFOUNDED = (
    "The batch, covariates or groups predict the outcome perfectly, so no effect of the outcome is "
    "left to test. Leave that annotation out."
)
_MAX_EXCESS = 0.5  # Half as many false discoveries again as were promised.
_EXPONENTIAL = 2.0, 6.0  # The skewness and the excess kurtosis of that law.


def check_degrees(degrees: float, n_rows: int) -> None:
    """Raise if no residual degree of freedom is left."""
    if degrees < 1:
        raise InputError(
            f"{n_rows} independent samples leave no residual degrees of freedom. Use more samples, "
            "or fewer covariates."
        )


def check_testable(y: Target, nuisance: Matrix) -> int:
    """Return the degrees of freedom of a slope beside a basis. Raise if it cannot be tested."""
    if not basis_of(outcome_columns(y), beyond=nuisance).shape[1]:
        raise InputError(CONFOUNDED)
    degrees = len(y) - nuisance.shape[1] - 1
    check_degrees(degrees, len(y))
    return degrees


def tail_excess(X: Matrix, y: Target, level: float) -> float:
    """Return by what share noise passes a normal test at this level more often than it should.

    It is Edgeworth's series for the correlation of each column with a shuffled outcome, averaged
    over the columns. Both must be far from normal for it to be large. Cox's score test errs on
    skewed features under any censoring, so survival times count as exponential.
    """
    z = -ndtri(level / 2)
    skews, kurtoses = _shape(X)
    if y.dtype.names:
        skew, kurtosis = np.array(_EXPONENTIAL)[:, None]
    else:
        skew, kurtosis = _shape(targets_of(y).T)
    # Less what normal samples of this size show, since the test is exact for those.
    n = len(y)
    squared_skews = np.mean(skews**2) - 6 * (n - 2) / (n + 1) / (n + 3)
    of_skew = squared_skews * skew**2 * (z**5 - 10 * z**3 + 15 * z) / 72
    of_kurtosis = (np.mean(kurtoses) + 6 / (n + 1)) * kurtosis * (z**3 - 3 * z) / 24
    return float(z * np.max(of_skew + of_kurtosis) / n)


def _shape(values: Matrix) -> tuple[Floats, Floats]:
    """Return each column's skewness and excess kurtosis; 0 for a constant."""
    units = unit_columns(values)
    squares = units * units
    skews = np.einsum("ij,ij->j", squares, units) * np.sqrt(len(units))
    return skews, np.einsum("ij,ij->j", squares, squares) * len(units) - 3 * squares.sum(axis=0)


def warn_of_tails(X: Matrix, y: Target, q: float) -> None:
    """Warn if the data are so far from normal that a false discovery rate of `q` may not hold."""
    if tail_excess(X, y, q / max(X.shape[1], 10)) > _MAX_EXCESS:
        warnings.warn(
            "The features are skewed or mostly zero, and the outcome is lopsided too, so the false "
            "discovery rate may be above q. Take logarithms, or use bh with "
            "selectors.bh.selector._target_=simbench.selectors.RankTestSelector.",
            SimbenchWarning,
            stacklevel=6,
        )
