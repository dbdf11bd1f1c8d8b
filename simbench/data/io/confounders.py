"""Test a file's annotations against its classes."""

import re
import shlex
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from simbench.data.dataset import Dataset
from simbench.linear import indicators, with_intercept

SIGNIFICANCE = 0.05


N_PERMUTATIONS = 1999


LEAK = 0.9  # The share of the classes' variance past which an annotation all but gives them away.


# Numbers under these headings count as features, unless a setting names them.
_BATCH_WORDS = r"batch|run|plate|lane|site|cent(er|re)|study|cohort|chip|flow ?cell"


_COVARIATE_WORDS = r"age|sex|gender|bmi"


def association(y: NDArray[Any], design: NDArray[np.float64]) -> tuple[float, float]:
    """Return the share of the classes' variance that a design explains, and its p-value."""
    classes = indicators(y)
    classes -= classes.mean(axis=0)
    basis, rng = with_intercept(design), np.random.default_rng(0)
    orders = [np.arange(len(y)), *(rng.permutation(len(y)) for _ in range(N_PERMUTATIONS))]
    shares = np.array([((basis.T @ classes[order]) ** 2).sum() for order in orders])
    shares /= max((classes**2).sum(), 1e-300)
    return float(shares[0]), float(np.mean(shares >= shares[0] - 1e-9))


def confounders(dataset: Dataset, accounted_for: set[str]) -> Iterator[str]:
    """Yield a warning for each annotation that goes with the classes, and is not accounted for."""
    dataset = dataset.training_rows()
    columns = {n: v for n, v in _annotations(dataset).items() if n.casefold() not in accounted_for}
    for name, values in columns.items():
        known, is_batch = values.notna().to_numpy(), _is_batch(name, values)
        values, y = values[known].to_numpy(), dataset.y[known]
        if is_batch and not 2 <= len(set(values)) <= len(values) / 2:
            continue  # The same for all, or a name for each.
        if len(set(y)) < 2:
            continue
        design = (
            indicators(values.astype(str))
            if is_batch
            else pd.Series(values).rank().to_numpy()[:, None]
        )
        share, p = association(y, design)
        if p > SIGNIFICANCE:
            continue
        found = f"The annotation '{name}' explains {share:.0%} of the classes (p = {p:.2g})."
        if share > LEAK:
            yield (
                f"{found} That is a leak if it is the label in other words: keep it out of the "
                "features. If it is a batch, no selection can be told from its effects."
            )
        else:
            setting = shlex.quote(f"data.batch={name}" if is_batch else f"data.covariates=[{name}]")
            yield (
                f"{found} It is a possible confounder: features that follow it would pass for "
                f"markers. Unless the classes cause it, add {setting} preprocess.adjust=true"
            )


def _annotations(dataset: Dataset) -> dict[str, pd.Series]:
    """Return the annotations, as numbers where they are, and features that are named like one."""
    found = {
        name: pd.Series(dataset.X[:, column])
        for column, name in enumerate(dataset.feature_names)
        if len(name) < 20 and _is_named(name, f"{_BATCH_WORDS}|{_COVARIATE_WORDS}")
    }
    for name, cells in () if dataset.obs is None else dataset.obs.items():
        found[str(name)] = cells
    return found


def _is_named(name: str, words: str) -> bool:
    return bool(re.fullmatch(rf"({words})([ _.]?(id|no|number|years))?", name, re.IGNORECASE))


def _is_batch(name: str, values: pd.Series) -> bool:
    return values.dtype.kind != "f" or _is_named(name, _BATCH_WORDS)
