"""The knockoff filter: each feature competes with a copy that is known to be irrelevant."""

from dataclasses import replace
from typing import Literal

import numpy as np
from scipy.optimize import brentq

from simbench.arrays import Codes, Floats, Matrix
from simbench.errors import InputError
from simbench.linear import in_free_dimensions, with_intercept
from simbench.parameters import Count, OpenShare
from simbench.phrases import Term
from simbench.selectors._kernels.lasso_path import LassoProblem, entry_points
from simbench.selectors._kernels.moments import centred, unit_columns
from simbench.selectors._one_vs_rest import targets_of
from simbench.selectors._rows import independent_rows, warn_of_groups
from simbench.selectors._validity import check_testable, warn_of_tails
from simbench.selectors.base import Promise, Seed, TakesResponse, Target

_SINGULAR = 1e-8  # The least eigenvalue of a correlation matrix that fixed-X knockoffs accept.


class KnockoffSelector(TakesResponse):
    """Rank features by how early they enter the Lasso path, signed by whether their knockoff waits.

    An irrelevant feature is as likely to lose as to win. So the losers estimate the false winners,
    and the natural subset is the longest list of winners whose estimate stays within `q`.

    Parameters
    ----------
    k : int or None
        How many features to keep. None keeps 10, or all if there are fewer.
    q : float
        The false discovery rate to stay within.
    method : {"auto", "fixed_x", "model_x"}
        Fixed-X knockoffs [1]_ hold for any features, given a linear model with normal errors. They
        need over twice as many rows as features, and "auto" takes them where it can. Model-X
        knockoffs [2]_ hold for any outcome, as far as the features follow a normal law with their
        Ledoit-Wolf covariance.
    plus : bool
        Knockoff+ adds one to the losers, which the guarantee needs. It then selects at least 1 / q
        features, or none.
    random_state : int, RandomState or None
        Seeds the tie-breaks, and whatever else is random.

    Attributes
    ----------
    method_ : str
    threshold_ : float
        The least score in the natural subset; infinite if that is empty.

    Notes
    -----
    Fixed-X knockoffs also need that no feature is a combination of others. The knockoffs' distance
    from their features has one common factor, chosen for the largest joint determinant.

    References
    ----------
    .. [1] Barber and Candès (2015). Controlling the False Discovery Rate via Knockoffs. Annals of
       Statistics 43(5).
    .. [2] Candès, Fan, Janson and Lv (2018). Panning for Gold: Model-X Knockoffs for High
       Dimensional Controlled Variable Selection. Journal of the Royal Statistical Society B 80(3).
    """

    _traits = replace(
        TakesResponse._traits,
        term=Term(
            "Knockoffs",
            "Keeps the features that beat artificial copies of themselves, to limit false "
            "discoveries",
            "Barber and Candès (2015)",
        ),
        methods=(
            "Knockoffs were fixed-X (Barber and Candès, 2015) or Gaussian model-X (Candès et al., "
            "2018), and were compared with the features by their entry into the Lasso path."
        ),
        if_broken=(
            "Fixed-X knockoffs assume a linear model with normal errors, and model-X knockoffs "
            "normal features whose correlations can be estimated from the rows."
        ),
        allows_for_adjustment=True,
    )

    def __init__(
        self,
        k: Count | None = None,
        *,
        q: OpenShare = 0.1,
        method: Literal["auto", "fixed_x", "model_x"] = "auto",
        plus: bool = True,
        random_state: Seed = None,
    ) -> None:
        super().__init__(k, random_state=random_state)
        self.q = q
        self.method = method
        self.plus = plus

    @property
    def promise(self) -> Promise:
        return Promise(fdr=self.q)

    def _score(
        self, X: Matrix, y: Target, groups: Codes | None, rng: np.random.Generator
    ) -> Floats:
        """Return each feature's signed entry point, and set the threshold and natural subset."""
        # A copy of a row would get other knockoffs, and so give the real features away.
        rows, are_independent = independent_rows(X, y, groups)
        if not are_independent:
            warn_of_groups("The knockoff filter")
        adjusted_for = self._context.adjusted_for
        X, y = X[rows], y[rows]
        features, responses = X, targets_of(y).T
        if adjusted_for is not None:  # Adjusted rows are not independent, but the rotated ones are.
            nuisance = with_intercept(adjusted_for[rows])
            check_testable(y, nuisance)
            features, responses = (in_free_dimensions(v, nuisance) for v in (centred(X), responses))
        features, targets = unit_columns(features), centred(responses).T
        varies, scores = features.any(axis=0), np.zeros(X.shape[1])
        if varies.any():
            entries = self._entries(features[:, varies], targets, rng)
            real, knockoff = np.split(entries.max(axis=0), 2)
            scores[varies] = np.maximum(real, knockoff) * np.sign(real - knockoff)
        self.threshold_ = knockoff_threshold(scores, self.q, self.plus)
        self.natural_support_ = scores >= self.threshold_
        if self.natural_support_.any():
            warn_of_tails(X, y, self.q)
        return scores

    def _entries(self, X: Matrix, targets: Matrix, rng: np.random.Generator) -> Matrix:
        """Return for each target when the features, and then their knockoffs, enter the path."""
        n, p = X.shape
        # Any rule for stopping that treats both alike keeps the guarantee.
        max_entries = max(100, min(n, p) // 2)
        gram = X.T @ X if self.method != "model_x" and n > 2 * p else None
        if gram is not None and np.linalg.eigvalsh(gram)[0] > _SINGULAR:
            self.method_ = "fixed_x"
            both, covariances = fixed_x_products(X, gram, targets, rng)
            return np.array([entry_points(both, each, max_entries) for each in covariances])
        if self.method == "fixed_x":
            raise InputError(
                "Fixed-X knockoffs need over two distinct rows per feature, and no feature that "
                f"the others determine. Here are {n} rows and {p} features. Set method to auto."
            )
        self.method_ = "model_x"
        problem = LassoProblem(np.hstack([X, unit_columns(model_x_knockoffs(X, rng))]))
        paths = [
            problem.path(target, np.array([1e-3 * problem.largest_alpha(target)]), max_entries)
            for target in targets
        ]
        return n * np.array([path.priority for path in paths])


def knockoff_threshold(scores: Floats, q: float, plus: bool) -> float:
    """Return the least positive t whose estimated false discovery rate is at most q.

    The estimate is the number of scores up to -t over the number from t on.
    """
    ordered, candidates = np.sort(scores), np.unique(np.abs(scores[scores != 0]))
    n_losers = np.searchsorted(ordered, -candidates, side="right")
    n_winners = len(scores) - np.searchsorted(ordered, candidates)
    estimated_fdr = (int(plus) + n_losers) / np.maximum(1, n_winners)
    return float(candidates[estimated_fdr <= q].min(initial=np.inf))


def _separation(eigenvalues: Floats) -> float:
    """Return s, by which a knockoff's covariance with its feature falls short of their variance.

    The largest s, twice the least eigenvalue, would make the two sets together collinear. This one
    gives them the largest determinant (Spector and Janson, 2022).
    """
    limit = 2 * eigenvalues.min()
    return brentq(
        lambda s: np.mean(s / (2 * eigenvalues - s)) - 1, 0, limit * (1 - 1e-9), xtol=1e-14 * limit
    )


def fixed_x_products(
    X: Matrix, gram: Matrix, targets: Matrix, rng: np.random.Generator
) -> tuple[Matrix, Matrix]:
    """Return the Gram matrix of features and knockoffs, and their products with the targets.

    The Lasso needs no more, so the knockoffs themselves are never built. Their new part lies in
    random directions outside the span of X, where it meets only the targets' residuals.
    """
    n, p = X.shape
    # Scale each feature by its residual on the others, so that one highly correlated pair does not
    # pull every knockoff close to its feature.
    inverse = np.linalg.inv(gram)
    scales = np.sqrt(inverse.diagonal())
    eigenvalues, axes = np.linalg.eigh(gram * np.outer(scales, scales))
    s = _separation(eigenvalues)
    gaps = s / scales**2

    covariances = targets @ X
    coefs = covariances @ inverse
    lengths = np.linalg.qr((targets - coefs @ X.T).T, mode="r")[: n - p - 1]
    directions, signs = np.linalg.qr(rng.standard_normal((n - p - 1, len(lengths))))
    met = (directions * np.sign(signs.diagonal()))[:p] @ lengths
    new = (met.T * np.sqrt(2 * s - s**2 / eigenvalues)) @ axes.T / scales
    across = gram - np.diag(gaps)
    return np.block([[gram, across], [across, gram]]), np.hstack(
        [covariances, covariances - gaps * coefs + new]
    )


def _identity_share(X: Matrix, eigenvalues: Floats) -> float:
    """Return Ledoit and Wolf's (2004) shrinkage for unit columns, given the eigenvalues of X'X.

    It is the sampling error over the distance from the identity, and never quite 0. The generators'
    `ledoit_wolf_shrinkage` rounds differently, so using that would change stored results.
    """
    error = ((X**2).sum(axis=1) ** 2).sum() - eigenvalues @ eigenvalues / len(X)
    distance = ((eigenvalues - 1) ** 2).sum()
    return np.clip(error / max(distance, 1e-300), 1e-6, 1)


def model_x_knockoffs(X: Matrix, rng: np.random.Generator) -> Matrix:
    """Draw normal knockoffs of unit columns, without ever holding their covariance matrix."""
    n, p = X.shape
    _, singular, axes = np.linalg.svd(X, full_matrices=False)
    sample = np.append(singular**2, np.zeros(p - len(singular)))
    shrinkage = _identity_share(X, sample)
    eigenvalues = shrinkage + (1 - shrinkage) * sample
    s, within = _separation(eigenvalues), eigenvalues[: len(axes)]

    # A spawned stream, since data drawn with the selector's seed would equal this noise.
    noise = rng.spawn(1)[0].standard_normal((n, p)) / np.sqrt(n)
    along = noise @ axes.T
    knockoffs = ((X @ axes.T) * (1 - s / within) + along * np.sqrt(2 * s - s**2 / within)) @ axes
    if len(axes) < p:
        knockoffs += (noise - along @ axes) * np.sqrt(2 * s - s**2 / shrinkage)
    return knockoffs
