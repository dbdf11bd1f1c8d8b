"""Turn what a plug-in generator returns into a Dataset."""

from dataclasses import replace
from typing import Any

import numpy as np

from simbench.data.dataset import ROLES, Dataset
from simbench.data.generators.assemble import name_columns, truth_without_copies
from simbench.errors import InputError
from simbench.outcomes import OUTCOMES, outcome_of
from simbench.outcomes.survival import as_survival, has_event_and_time


def as_dataset(returned: Any, generator: str, outcome: str | None = None) -> Dataset:
    """Return a generator's result as a Dataset, with the declared `outcome` or else that of y."""
    dataset = _unpacked(returned, generator)
    if outcome is None and not dataset.outcome.has_classes:
        return dataset
    kind = OUTCOMES[outcome] if outcome else outcome_of(dataset.y)
    if kind.has_classes:
        return dataset
    return replace(dataset, y=kind.encode(dataset.y)[1], outcome=kind)


def _unpacked(returned: Any, generator: str) -> Dataset:
    """Return a Dataset as it is, or make one of `(X, y)` or `(X, y, truth)`.

    `truth` gives the relevant columns as indices or as a mask, or gives each column's role.
    """
    if isinstance(returned, Dataset):
        return returned
    if not isinstance(returned, tuple | list) or len(returned) not in (2, 3):
        raise InputError(
            f"{generator} returned a {type(returned).__name__}. A generator must return "
            "(X, y, relevant), where `relevant` lists the indices of the true features."
        )
    X, y = np.asarray(returned[0], dtype=np.float64), returned[1]
    y = as_survival(y) if has_event_and_time(y) else np.asarray(y)
    if X.ndim != 2 or y.shape != (len(X),):
        raise InputError(
            f"{generator} returned X of shape {X.shape} and y of shape {y.shape}. "
            "X needs a row per sample, and y one label per row."
        )
    if len(returned) == 2:
        return Dataset(X, y, tuple(f"x{column}" for column in range(X.shape[1])))
    roles = _roles(returned[2], X.shape[1], generator)
    names = name_columns(roles)
    return Dataset(X, y, names, truth_without_copies(names, roles))


def _roles(truth: Any, n_features: int, generator: str) -> tuple[str, ...]:
    """Return each column's role, from indices, a mask or the roles themselves."""
    given = np.array(list(truth) if np.iterable(truth) else [None])
    given = given if len(given) else given.astype(np.intp)  # No feature is relevant.
    is_per_column = given.shape == (n_features,)
    if is_per_column and set(given.tolist()) <= set(ROLES):
        return tuple(given.tolist())
    if is_per_column and given.dtype == bool:
        return tuple(np.where(given, "relevant", "noise").tolist())
    # A mask of zeros and ones repeats its values, so it cannot pass for indices.
    if given.ndim == 1 and given.dtype.kind in "iu" and len(set(given.tolist())) == len(given):
        relevant = np.isin(np.arange(n_features), given)
        if relevant.sum() == len(given):
            return _roles(relevant, n_features, generator)
    raise InputError(
        f"The third value that {generator} returned is not the truth about {n_features} columns. "
        f"Give distinct column indices from 0 to {n_features - 1}, a mask of True and False, or "
        f"a role per column ({', '.join(ROLES)})."
    )
