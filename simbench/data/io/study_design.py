"""From the annotations that the settings name to batches, covariates and further features."""

import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from simbench.data.dataset import Dataset, check_separable
from simbench.data.io.request import setting
from simbench.data.io.spelling import as_label, as_numbers, folded, is_no_label
from simbench.errors import InputError, SimbenchWarning
from simbench.linear import Matrix, indicators
from simbench.phrases import counted, quoted_list

Names = Sequence[str] | str | None
TEST_BATCH = "the test cohort"


def annotation(dataset: Dataset, name: str) -> pd.Series:
    """Return a column of `obs` with one spelling for each value, and NaN where it has none."""
    obs = pd.DataFrame(index=range(len(dataset.y))) if dataset.obs is None else dataset.obs
    alike = [known for known in obs if folded(known) == folded(name)]
    if not alike:
        return pd.Series(np.nan, range(len(obs)), dtype=object)
    cells = obs[name if name in alike else alike[0]].fillna("").tolist()
    spellings = {as_label(cell): cell for cell, _ in reversed(Counter(cells).most_common())}
    return pd.Series(
        [np.nan if is_no_label(c) else spellings[as_label(c)] for c in cells], dtype=object
    )


def as_numbers_if_all_are(values: pd.Series) -> pd.Series:
    known = values.dropna()
    numbers = as_numbers(known)
    return values if numbers is None else pd.Series(numbers, known.index).reindex(values.index)


@dataclass(frozen=True)
class StudyDesign:
    #: The setting that names each annotation: "batch", "covariates" or "categorical".
    names: dict[str, str]

    @classmethod
    def of(cls, batch: str | None, covariates: Names, categorical: Names) -> "StudyDesign":
        names: dict[str, str] = {}
        for key, given in (
            ("batch", batch),
            ("covariates", covariates),
            ("categorical", categorical),
        ):
            for name in [given] if isinstance(given, str) else given or ():
                if names.setdefault(name, key) != key:
                    raise InputError(
                        f"Both data.{names[name]} and data.{key} name '{name}'. Choose one."
                    )
        return cls(names)

    def applied_to(self, dataset: Dataset, source: str) -> Dataset:
        is_training = (
            np.ones(len(dataset.y), bool) if dataset.held_out is None else ~dataset.held_out
        )
        for name, key in self.names.items():
            values = annotation(dataset, name)
            if values[is_training].isna().all():
                raise InputError(
                    f"data.{key} names '{name}', which is the label, the group or empty. "
                    "Name another column."
                )
            if key == "categorical":
                dataset = _with_categories(dataset, name, values, is_training)
            elif key == "batch":
                dataset = _with_batch(
                    dataset,
                    name,
                    values.mask(values.isna() & ~is_training, TEST_BATCH),
                    is_training,
                )
            else:
                columns = _covariate(dataset, name, values, is_training)
                before = [] if dataset.covariates is None else [dataset.covariates]
                dataset = replace(dataset, covariates=np.hstack([*before, columns]))
        if len(np.unique(dataset.y)) > 1:
            check_separable(dataset.training_rows(), source)
        return dataset


def _missing(dataset: Dataset, values: pd.Series) -> list[str]:
    return np.array(dataset.sample_names)[values.isna()].tolist()


def _require_all(dataset: Dataset, name: str, values: pd.Series) -> None:
    if lacking := _missing(dataset, values):
        cure = f", or leave them out with {setting('ignore', lacking)}" if len(lacking) <= 8 else ""
        raise InputError(
            f"'{name}' is missing for {quoted_list(lacking)}. Give every sample a value{cure}."
        )


def _levels(name: str, values: pd.Series) -> np.ndarray:
    levels = np.unique(values.dropna().to_numpy(str))
    if len(levels) < 2 or len(levels) > max(2, len(values) / 2):
        raise InputError(
            f"'{name}' has {counted(len(levels), 'value')} among {len(values)} samples, so it "
            "makes no categories to compare. Leave it out, or merge some values."
        )
    return levels


def _noted(dataset: Dataset, note: str, *, warn: bool = False) -> Dataset:
    if warn:
        warnings.warn(note, SimbenchWarning, stacklevel=1)
    return replace(dataset, notes=(*dataset.notes, note))


def _with_batch(dataset: Dataset, name: str, values: pd.Series, is_training: np.ndarray) -> Dataset:
    _require_all(dataset, name, values)
    known = set(values[is_training])
    dataset = _noted(
        replace(dataset, batch=values.to_numpy(str)), f"'{name}' gives {len(known)} batches."
    )
    if new := sorted(set(values) - known):
        note = (
            f"The training samples have nothing of the batch {quoted_list(new)}, so "
            "preprocess.adjust cannot correct its test samples."
        )
        return _noted(dataset, note, warn=True)
    return dataset


def _covariate(dataset: Dataset, name: str, values: pd.Series, is_training: np.ndarray) -> Matrix:
    _require_all(dataset, name, values)
    # Each cohort's file has its own decimal mark.
    cohorts = [as_numbers_if_all_are(own) for _, own in values.groupby(is_training)]
    if all(own.dtype.kind == "f" for own in cohorts):
        numbers = pd.concat(cohorts).sort_index().to_numpy()
        if infinite := np.array(dataset.sample_names)[np.isinf(numbers)].tolist():
            raise InputError(f"'{name}' is infinite for {quoted_list(infinite)}. Correct it.")
        return numbers[:, None]
    is_text = [as_numbers([value]) is None for value in values]
    if not any(is_text):
        raise InputError(f"'{name}' mixes decimal points and commas. Write its numbers in one way.")
    if np.mean(is_text) < 0.5:  # Else one "90+" would turn every age into a category.
        raise InputError(
            f"'{name}' holds numbers, but also {quoted_list(dict.fromkeys(values[is_text]))}. "
            "Write these as numbers too."
        )
    return indicators(values.to_numpy(str), _levels(name, values[is_training]))[:, 1:]


def _with_categories(
    dataset: Dataset, name: str, values: pd.Series, is_training: np.ndarray
) -> Dataset:
    """Add an indicator for each value; of two, one says it all."""
    levels = _levels(name, values[is_training])
    levels = levels[1:] if len(levels) == 2 else levels
    columns = np.where(
        values.isna().to_numpy()[:, None], np.nan, indicators(values.to_numpy(str), levels)
    )
    names = tuple(f"{name}={level}" for level in levels)
    if taken := set(names) & set(dataset.feature_names):
        raise InputError(
            f"The table already has the feature {quoted_list(taken)}. "
            f"Leave '{name}' out of data.categorical."
        )
    dataset = replace(
        dataset, X=np.hstack([dataset.X, columns]), feature_names=dataset.feature_names + names
    )
    return _noted(dataset, f"'{name}' gives the features {quoted_list(names)}.")
