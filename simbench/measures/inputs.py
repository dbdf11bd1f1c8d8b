"""Check what users give the measures, and hold it in the form that the measures share."""

import warnings
from collections.abc import Callable, Iterable, Mapping, Set
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simbench.arrays import Floats, Indices, Matrix, as_pandas
from simbench.errors import InputError, SimbenchWarning

Selections = Iterable[Iterable[Any]]

#: What a pairwise measure returns. Called with (start, stop), it scores the runs from start to
#: stop (rows) against all runs from start on (columns). Only entries above the diagonal are read.
PairScores = Callable[[int, int], Floats]


class Undefined(Exception):
    """A measure has no value for these selections. The message is the reason."""

    def warn(self, measure: str) -> None:
        """Warn the caller of the public function that `measure` is NaN, and why."""
        warnings.warn(f"{measure} is undefined (NaN): {self}.", SimbenchWarning, stacklevel=3)


@dataclass(frozen=True, eq=False)
class Runs:
    """All selected indices, run after run, with the number that each run selected."""

    indices: Indices
    sizes: Indices
    n_features: int

    def __len__(self) -> int:
        return len(self.sizes)

    @cached_property
    def starts(self) -> Indices:
        """Where each run begins in `indices`, and where the last one ends."""
        return np.concatenate([[0], self.sizes.cumsum()])

    @cached_property
    def run_of_entry(self) -> Indices:
        """The run of each entry of `indices`."""
        return np.arange(len(self)).repeat(self.sizes)

    @cached_property
    def codes(self) -> Indices:
        """`indices` with the features that no run selected left out of the numbering."""
        if self.n_features > 100 * len(self.indices):  # A table of all features would cost more.
            return np.unique(self.indices, return_inverse=True)[1]
        return (np.bincount(self.indices) > 0).cumsum()[self.indices] - 1

    @cached_property
    def counts(self) -> Indices:
        """Per code, the number of runs that selected the feature."""
        return np.bincount(self.codes)

    def require_nonempty(self) -> None:
        """Raise `Undefined` if every run selected nothing."""
        if not len(self.indices):
            raise Undefined("every run selected nothing")

    def require_variation(self) -> None:
        """Raise `Undefined` if the runs select nothing or all, where chance allows no variation."""
        self.require_nonempty()
        if len(self.indices) == len(self) * self.n_features:
            raise Undefined("every run selected all features")


def read_runs(selections: Selections, n_features: int, *, ordered: bool = False) -> Runs:
    """Check lists of column indices, and return them as `Runs`. If `ordered`, refuse sets."""
    rows = _read_rows(selections, n_features)
    if isinstance(rows, np.ndarray) and rows.dtype.kind in "iu":
        indices, sizes = rows.ravel().astype(np.intp), np.full(len(rows), rows.shape[1])
    else:
        arrays = [_read_indices(row, number, ordered) for number, row in enumerate(rows)]
        indices, sizes = np.concatenate(arrays), np.array([len(array) for array in arrays])
    runs = Runs(indices, sizes, int(n_features))

    if (outside := (indices < 0) | (indices >= n_features)).any():
        raise InputError(
            f"Run {runs.run_of_entry[outside][0]} selects index {indices[outside][0]}, but "
            f"n_features is {n_features}. Indices go from 0 to n_features - 1."
        )
    keys = np.sort(runs.run_of_entry * len(runs.counts) + runs.codes)
    if len(repeats := keys[1:][keys[1:] == keys[:-1]]):
        run, code = divmod(repeats[0], len(runs.counts))
        raise InputError(
            f"Run {run} selects index {indices[runs.codes == code][0]} more than once. List each "
            "feature once; turn a 0/1 mask into indices with numpy.flatnonzero."
        )
    return runs


def read_weights(selections: Selections, n_features: int) -> Floats:
    """Check one weight vector per run, and return them as rows."""
    rows = _read_rows(selections, n_features)
    cure = f"Give each run one finite weight for each of the {n_features} features."
    try:
        weights = np.asarray(rows, dtype=float)
    except (TypeError, ValueError):
        raise InputError(f"The weights are not rows of numbers of one length. {cure}") from None
    if weights.shape[1:] != (n_features,):
        raise InputError(f"The weights have shape {weights.shape}. {cure}")
    if not (finite := np.isfinite(weights)).all():
        run, feature = np.argwhere(~finite)[0]
        raise InputError(f"Run {run} gives feature {feature} {weights[run, feature]}. {cure}")
    return weights


def _read_rows(selections: Any, n_features: int) -> list[Any] | NDArray[Any]:
    """Return a row for each run. Raise if there are under two, or `n_features` is no count."""
    if isinstance(n_features, bool) or not isinstance(n_features, Integral) or n_features < 1:
        raise InputError(
            f"n_features is {n_features!r}. Give the number of features that the runs chose from, "
            "as a whole number."
        )
    selections = as_pandas(selections)
    if hasattr(selections, "__array__"):  # A DataFrame would iterate over its column names.
        selections = np.asarray(selections)
        selections = selections if selections.ndim == 2 else selections.tolist()
    if isinstance(selections, str | Mapping) or not isinstance(selections, Iterable):
        raise InputError(f"selections is {selections!r:.60}. Give a list with one list per run.")
    rows = selections if isinstance(selections, np.ndarray) else list(selections)
    if len(rows) < 2:
        raise InputError(
            f"Stability compares several runs, but selections holds {len(rows)}. Give 2 or more."
        )
    return rows


def _read_indices(row: Any, number: int, ordered: bool) -> Indices:
    """Return the selection of run `number` as an array of indices, or raise `InputError`."""
    if ordered and isinstance(row, Set):
        raise InputError(f"Run {number} is a set, which has no order. Give a list, best first.")
    try:
        array = np.asarray(row if isinstance(row, np.ndarray | list) else list(row))
        if array.ndim == 1 and (array.dtype.kind in "iu" or not array.size):
            return array.astype(np.intp, copy=False)
    except (TypeError, ValueError):
        pass
    raise InputError(
        f"Run {number} is {row!r:.60}. Give each run as a list of whole-number column indices; "
        "turn a mask into indices with numpy.flatnonzero."
    )


def read_matrix(X: Any) -> Matrix:
    """Return X as floats, with each missing cell set to its column's median. X is not changed."""
    X = as_pandas(X)
    try:
        if hasattr(X, "toarray"):
            X = X.toarray()
        elif hasattr(X, "iloc"):
            X = X.to_numpy(dtype=float, na_value=np.nan)
        matrix = np.asarray(X, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"X is not a table of numbers ({error}). Drop or encode its text columns."
        ) from None
    if matrix.ndim != 2 or not matrix.size:
        raise InputError(f"X has shape {matrix.shape}. Give rows of samples, columns of features.")
    if np.isfinite(matrix).all():
        return matrix

    if np.isinf(matrix).any():
        row, column = np.argwhere(np.isinf(matrix))[0]
        raise InputError(f"X is infinite in row {row}, column {column}. Use NaN for missing cells.")
    missing = np.isnan(matrix)
    warnings.warn(
        "X has missing cells, which were set to the median of their column.",
        SimbenchWarning,
        stacklevel=3,
    )
    medians = np.nanmedian(np.where(missing.all(axis=0), 0.0, matrix), axis=0)
    return np.where(missing, medians, matrix)
