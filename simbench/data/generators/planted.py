"""Data like a user's own, with a known signal planted in it."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Literal

import numpy as np

from simbench.data.class_ratio import apportion, check_class_sizes
from simbench.data.dataset import Dataset, check_size
from simbench.data.generators.assemble import assemble
from simbench.data.generators.background import Background, Matrix
from simbench.data.generators.strength import (
    between_squares,
    class_means,
    permutation_p,
    shrunk_effects,
)
from simbench.data.traits import Traits, declares
from simbench.errors import InputError
from simbench.outcomes import CLASSES, by_appearance
from simbench.parameters import Count, Positive, checked
from simbench.phrases import Term
from simbench.preprocessing.columns import impute
from simbench.preprocessing.steps import Preprocessing
from simbench.seeds import stream

SIGNIFICANCE = 0.05
LEAST_WITHIN = 0.05  # Of a feature's whole spread, so that a perfect separator's effect is finite.
METHODS = (
    "New rows were drawn from a normal law with the class ratio and the Ledoit-Wolf covariance of "
    "our own data, and class differences were planted in its top features; estimated effects were "
    "shrunk until the simulated top F values matched the observed."
)


@declares(
    Traits(
        methods=METHODS,
        term=Term(
            "a planted signal",
            "New samples resemble those of a file, and differ by class in known features",
        ),
        axes={
            "strength": Term(
                "signal strength",
                "How far the class means of a relevant feature lie apart, as Cohen's f; low, "
                "estimate and high are from the file",
            )
        },
    )
)
@checked
def make_planted(
    like: Dataset,
    *,
    n_samples: Count | None = None,
    n_relevant: Count = 10,
    strength: Positive | Literal["low", "estimate", "high"] = "estimate",
    log_first: bool = False,
    random_state: int = 0,
    draw: int = 0,
) -> Dataset:
    """Draw new rows with the class ratio and correlations of `like`, and plant a signal.

    The signal goes into the features that have the largest F in `like`, with their patterns of
    class means, so it is correlated as they are. All other features lose their class differences.

    Parameters
    ----------
    like : Dataset
        Real data, as `read_dataset` returns it.
    n_samples : int or None
        None is the size of `like`.
    n_relevant : int
        How many features carry the signal.
    strength : float or {"estimate", "low", "high"}
        Cohen's f of each planted feature: the spread of its class means over that within a
        class. Or estimate each from `like`; "low" and "high" are the ends of a 95% interval.
    log_first : bool
        Model log2(1 + x), which suits counts and raw intensities better than x.
    random_state : int
        Fixes the population and the order of the columns.
    draw : int
        Picks one of the population's independent samples.

    Returns
    -------
    Dataset
        Its `truth` gives the role of each column.

    Notes
    -----
    **The background** is a normal law with the class ratio, spreads and within-class correlations
    of `like`. The correlations are shrunk by Ledoit and Wolf's rule, and kept as at most 200
    components. The real rows are not reused, since a multivariate selector could learn their
    background. A study standardises the features, unless `data.scale=raw` keeps their spreads.

    **The strength.** For two equal classes, Cohen's f is half of Cohen's d. The top effects among
    thousands look too large even in pure noise. So the estimate shrinks each, the weak ones most,
    until the mean logarithm of the top F values in 200 simulated datasets matches the real one.
    "low" and "high" put the real one at the 97.5th and 2.5th percentile of those simulations. In
    `experiment=planted`, the distance to the recall at these two and the interval over replicates
    add in quadrature. Data whose top F values do not beat 199 shuffles of its labels is refused,
    unless `strength` is a number.

    **Assumptions.**

    - The signal is sparse, and lies in the class means. Many weak features, or interactions, make
      the real task harder.
    - A feature is relevant if its own class means differ. A multivariate selector also picks
      features that are only correlated with the signal, since they help it to predict. They count
      as misses, which caps its recall on strongly correlated data.
    - The background is Gaussian and the rows are independent: there are no heavy tails, batches or
      repeated patients.
    - Sizes past that of `like` are an extrapolation. They depend on true features too weak for it
      to show, so the prediction there leans optimistic.
    """
    if like.outcome is not CLASSES:
        raise InputError(
            "Planted signals are differences between classes, "
            f"but the file has {like.outcome.in_words}. Use "
            "experiment=advice, or data=linear with data.path for a known truth."
        )
    model = _model(like, n_relevant, log_first)
    n_samples = n_samples or len(like.y)
    check_size(n_samples, like.X.shape[1])
    sizes = apportion(n_samples, model.sizes.astype(np.float64))
    check_class_sizes(sizes)
    effects = model.effects(strength)

    y = stream(random_state, "labels", draw).permutation(np.arange(len(sizes)).repeat(sizes))
    X = model.background.draw(n_samples, stream(random_state, "background", draw))
    X[:, model.columns] += effects[y]
    X = X * model.spread + model.centre
    others = np.delete(np.arange(X.shape[1]), model.columns)
    columns = np.hstack(
        [X[:, model.columns], X[:, others], np.tile(model.constants, (n_samples, 1))]
    )
    dataset = assemble(
        columns,
        y,
        ["relevant"] * n_relevant + ["noise"] * (columns.shape[1] - n_relevant),
        n_features=columns.shape[1],
        random_state=random_state,
        draw=draw,
        population=_Planted(float(np.median(_cohens_f(effects, model.sizes)))),
    )
    return replace(dataset, notes=model.notes)


@dataclass(frozen=True)
class _Planted:
    effect_size: float

    def facts(self, dataset: Dataset) -> dict[str, float]:
        return {"effect_size": self.effect_size}


def _cohens_f(means: Matrix, sizes: np.ndarray) -> Matrix:
    return np.sqrt(between_squares(means, sizes) / sizes.sum())


class _Model:
    """What is learnt from the file, on the features that vary."""

    def __init__(self, like: Dataset, n_relevant: int, log_first: bool) -> None:
        if log_first and (like.X < 0).any():
            raise InputError("data.log_first is on, but the file has negative values. Turn it off.")
        self.notes = like.notes
        if n_missing := np.isnan(like.X).sum():
            self.notes += (f"The file's {n_missing:,} missing cells took their feature's median.",)
        X = Preprocessing(log=log_first).take_log(like.X)
        X = impute(X, X[:0])[0]
        varies = (X[0] != X).any(axis=0)
        if n_relevant >= varies.sum():
            raise InputError(
                f"n_relevant is {n_relevant}, but the file has only {varies.sum()} features that "
                "vary. Set data.n_relevant below that."
            )
        self.constants, X = X[0, ~varies], X[:, varies]
        self._y, self._groups = by_appearance(like.y), like.groups
        self.sizes = np.bincount(self._y)
        residuals = X - class_means(X, self._y)[self._y]
        within = np.sqrt((residuals**2).sum(axis=0) / (len(X) - len(self.sizes)))
        self.centre = X.mean(axis=0)
        self.spread = np.maximum(within, LEAST_WITHIN * X.std(axis=0))
        self._X = (X - self.centre) / self.spread
        self._means = class_means(self._X, self._y)
        self.columns = np.argsort(-_cohens_f(self._means, self.sizes), kind="stable")[:n_relevant]
        unbiased = np.sqrt(len(X) / (len(X) - len(self.sizes)))
        self.background = Background.fit(residuals / self.spread * unbiased)

    def effects(self, strength: float | str) -> Matrix:
        """Return the planted class means, in units of the spread within a class."""
        if isinstance(strength, str):
            return self._estimates[strength]
        means = self._means[:, self.columns]
        return means * strength / _cohens_f(means, self.sizes)

    @cached_property
    def _estimates(self) -> dict[str, Matrix]:
        p = permutation_p(self._X, self._y, self._groups, len(self.columns))
        if p > SIGNIFICANCE:
            raise InputError(
                "The file shows no signal to estimate a strength from: its top F values are no "
                f"larger than with shuffled labels (permutation test, p = {p:.2f}). To ask what a "
                "signal would need, choose its strength as Cohen's f, such as data.strength=0.5."
            )
        return shrunk_effects(self._X, self._y, self.columns, self.background)


_model = lru_cache(maxsize=2)(_Model)
