"""Cox's partial likelihood, with Efron's rule for tied events."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

MAX_NEWTON_STEPS = 50


class CoxFit(NamedTuple):
    """The coefficients of each model, and the information matrix there."""

    coefs: Floats
    information: Floats


class RiskSets:
    """Who was at risk at each event.

    A log hazard has the rows on its last axis, and a design on its last but one. Any axes before
    that hold separate models, which are all fitted at once.
    """

    def __init__(self, y: NDArray[Any]) -> None:
        self.events = y["event"].astype(np.float64)
        # From the last time back, every risk set is a run of rows from the start. It ends in the
        # tied events, and each of those sees a share of them.
        self.order = np.lexsort((y["event"], -y["time"]))
        places = np.flatnonzero(y["event"][self.order])
        times = -y["time"][self.order][places]
        first, end = np.searchsorted(times, times), np.searchsorted(times, times, side="right")
        self.before_ties, self.after_ties = places[first], places[end - 1] + 1
        self.share_gone = ((np.arange(len(places)) - first) / (end - first))[:, None]

    def sums(self, values: Floats) -> Floats:
        """Sum each column over the risk set of each event."""
        running = np.zeros((*values.shape[:-2], values.shape[-2] + 1, values.shape[-1]))
        np.cumsum(values[..., self.order, :], axis=-2, out=running[..., 1:, :])
        whole, without_ties = (running[..., end, :] for end in (self.after_ties, self.before_ties))
        return whole - self.share_gone * (whole - without_ties)

    def _hazards(self, logs: Floats) -> tuple[Floats, Floats]:
        """Return each row's relative hazard and each event's total, both as a column."""
        hazards = np.exp(np.maximum(logs - logs.max(axis=-1, keepdims=True), -600))[..., None]
        return hazards, self.sums(hazards)

    def expected_events(self, logs: Floats) -> Floats:
        """Return each row's cumulative hazard up to its own time."""
        hazards, totals = self._hazards(logs)
        steps = np.zeros((len(self.events) + 1, *logs.shape[:-1]))
        for end, share in (
            (self.after_ties, 1 - self.share_gone),
            (self.before_ties, self.share_gone),
        ):
            np.add.at(steps, end, np.moveaxis((share / totals)[..., 0], -1, 0))
        baseline = steps[:0:-1].cumsum(axis=0)[::-1][np.argsort(self.order)]
        return hazards[..., 0] * np.moveaxis(baseline, 0, -1)

    def means(self, X: Floats, logs: Floats) -> Floats:
        """Return each column's mean over the risk set of each event, weighted by the hazards."""
        hazards, totals = self._hazards(logs)
        return self.sums(hazards * X) / totals

    def log_likelihood(self, logs: Floats) -> Floats:
        own = (logs - logs.max(axis=-1, keepdims=True)) @ self.events
        return own - np.log(self._hazards(logs)[1]).sum(axis=(-2, -1))

    def fit(self, X: Floats, penalty: float = 0.0) -> CoxFit:
        """Maximise the log likelihood less `penalty` |b|^2 / 2, for standardised columns."""
        # A trace of a penalty lets constant and collinear columns through.
        ridge = max(penalty, 1e-10)

        def objective(coefs: Floats) -> Floats:
            return self.log_likelihood(np.einsum("...ij,...j", X, coefs)) - ridge / 2 * (
                coefs**2
            ).sum(axis=-1)

        coefs = np.zeros((*X.shape[:-2], X.shape[-1]))
        reached, transposed = objective(coefs), X.swapaxes(-1, -2)
        for _ in range(MAX_NEWTON_STEPS):
            logs = np.einsum("...ij,...j", X, coefs)
            expected, means = self.expected_events(logs), self.means(X, logs)
            information = transposed @ (expected[..., None] * X) - means.swapaxes(-1, -2) @ means
            information += ridge * np.eye(X.shape[-1])
            gradient = np.einsum("...ij,...i", X, self.events - expected) - ridge * coefs
            step = np.linalg.solve(information, gradient[..., None])[..., 0]
            if ((step * gradient).sum(axis=-1) < 1e-18).all():
                break
            for _ in range(30):
                tried = objective(coefs + step)
                if not (is_worse := ~(tried >= reached - 1e-9)).any():
                    break
                step = np.where(is_worse[..., None], step / 2, step)
            coefs, reached = coefs + step, tried
        return CoxFit(coefs, information)
