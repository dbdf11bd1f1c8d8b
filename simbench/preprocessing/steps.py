"""Steps that are fitted on the sample that a selector sees, and on nothing else."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from simbench import preprocessing as transformers
from simbench.errors import InputError
from simbench.parameters import Count, OpenShare, Positive, Share
from simbench.preprocessing.columns import Columns, standardise

Matrix = NDArray[np.float64]


@dataclass(frozen=True)
class Preprocessing:
    """The settings under `preprocess`, and `data.scale`. `apply` gives their order."""

    log: bool = False
    log_floor: Positive | None = None
    prefilter: Count | OpenShare | None = None
    scale: Literal["raw", "standard"] = "raw"
    normalize: Literal["cpm", "tmm", "clr", "quantile"] | None = None
    min_count: Positive | None = None
    min_prevalence: Share | None = None
    adjust: bool = False
    #: The nodes of the user's own transformers.
    steps: tuple[dict[str, Any], ...] = ()

    @property
    def changes_values(self) -> bool:
        """Whether any step is on but the scaling."""
        return replace(self, scale="raw", log_floor=None) != Preprocessing()

    @property
    def normalizes_to_logs(self) -> bool:
        return self.normalize in ("cpm", "tmm", "clr")

    def n_kept(self, n_features: int) -> int:
        """How many columns pass the variance prefilter."""
        if self.prefilter is None:
            return n_features
        if self.prefilter < 1:
            return max(1, round(self.prefilter * n_features))
        return min(int(self.prefilter), n_features)

    def apply(
        self,
        train: Matrix,
        test: Matrix,
        rng: np.random.Generator,
        y: NDArray[Any] | None = None,
        nuisance: tuple[Matrix, Matrix] | None = None,
        own_steps: Sequence[Any] = (),
    ) -> tuple[Matrix, Matrix, NDArray[np.intp] | None]:
        """Return both matrices, treated as `train` dictates, and the columns kept if not all.

        `nuisance` has the batches and covariates of both, and `own_steps` are `steps`, built.
        """
        n_features = train.shape[1]
        both = Columns(train, test, np.arange(n_features))
        if self.min_count is not None or self.min_prevalence is not None:
            both = both.imputed().through(
                transformers.PrevalenceFilter(self.min_count, self.min_prevalence), y
            )
        both = Columns(self.take_log(both.train), self.take_log(both.test), both.kept).imputed()
        if self.normalize is not None:
            both = both.through(_normaliser(self.normalize))
        if self.adjust and nuisance is not None:
            both = both.through(transformers.LinearAdjuster(), covariates=nuisance)
        for step in own_steps:
            both = both.through(step, y)
        train, test, kept = both
        if (n_kept := self.n_kept(len(kept))) < len(kept):
            tie_breakers = rng.permutation(len(kept))
            widest = np.sort(np.lexsort((tie_breakers, -train.var(axis=0)))[:n_kept])
            train, test, kept = train.take(widest, axis=1), test.take(widest, axis=1), kept[widest]
        if self.scale == "standard":
            train, test = standardise(train, test)
        return train, test, None if len(kept) == n_features else kept

    def take_log(self, X: Matrix) -> Matrix:
        """Return log2(1 + x), or log2(max(x, log_floor)), if asked to."""
        if not self.log or self.normalizes_to_logs:
            return X
        if self.log_floor is not None:
            return np.log2(np.maximum(X, self.log_floor))
        if (X < 0).any():
            raise InputError(
                f"preprocess.log is on, but the data goes down to {np.nanmin(X):g}. If it is "
                "logged already, leave preprocess.log off; if not, set preprocess.log_floor to "
                "the least value that you trust, such as 20."
            )
        return np.log2(1 + X)


def _normaliser(name: str) -> Any:
    if name in ("cpm", "tmm"):
        return transformers.LogCPM("tmm" if name == "tmm" else "none")
    return transformers.CLR() if name == "clr" else transformers.QuantileNormalizer()
