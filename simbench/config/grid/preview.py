"""What the checks before a run need to know of a dataset."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from simbench.data.dataset import Dataset
from simbench.outcomes import Outcome
from simbench.study.model import Source


@dataclass(frozen=True)
class DatasetPreview:
    """A source, and what its first replicate showed."""

    source: Source
    outcome: Outcome
    y: np.ndarray
    groups: np.ndarray | None
    n_relevant: int
    least_value: float
    has_held_out: bool
    has_nuisance: bool
    #: The least, the median and the greatest of the values above 0.
    positive_values: tuple[float, ...]


def preview_of(dataset: Dataset, source: Source) -> DatasetPreview:
    """Keep what the checks before a run need to know of a dataset."""
    training = np.ones(len(dataset.y), bool) if dataset.held_out is None else ~dataset.held_out
    some = dataset.X[:: 1 + dataset.X.size // 100_000]
    positive = some[some > 0]
    return DatasetPreview(
        replace(
            source,
            shape=(int(training.sum()), dataset.X.shape[1]),
            notes=dataset.notes,
            outcome_name=dataset.outcome.name,
        ),
        dataset.outcome,
        dataset.y[training],
        None if dataset.groups is None else dataset.groups[training],
        n_relevant=0 if dataset.truth is None else len(dataset.truth.relevant),
        least_value=float(np.fmin.reduce(dataset.X, axis=None)),
        has_nuisance=dataset.batch is not None or dataset.covariates is not None,
        has_held_out=not training.all(),
        positive_values=tuple(np.quantile(positive, [0, 0.5, 1])) if len(positive) else (),
    )


def is_same_table(first: Dataset, second: Dataset) -> bool:
    """Whether two draws hold the same labelled rows, in any order."""
    labelled = [Counter(zip(_rows(each), each.y.tolist(), strict=True)) for each in (first, second)]
    return labelled[0] == labelled[1]


def share_rows(first: Dataset, second: Dataset) -> bool:
    """Whether two draws have more rows in common than independent ones would."""
    own, other = Counter(_rows(first)), Counter(_rows(second))
    between = sum(count * other[row] for row, count in own.items())
    # Only rows of a few discrete levels coincide by chance, and then within a draw as often.
    if any(2 * len(set(column)) > len(own) > 20 for column in first.X.T[:50]):
        return between > 0
    within = sum(count * (count - 1) for count in own.values())
    return between > 2 * within + 5


def _rows(dataset: Dataset) -> list[bytes]:
    by_name = dataset.X[:, np.argsort(dataset.feature_names)]
    return [row.tobytes() for row in by_name]
