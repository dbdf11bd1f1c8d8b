"""Cross-validation folds for the selectors that tune themselves."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from simbench.errors import InputError
from simbench.outcomes import strata_of

Rows = NDArray[np.intp]
Fold = tuple[Rows, Rows]

_NEVER_TESTED = -1


def inner_folds(
    y: NDArray[Any], groups: Rows | None, n_folds: int, rng: np.random.Generator
) -> list[Fold]:
    """Return shuffled, stratified (train, test) rows, with each group on one side.

    Every training set holds every class: a class that is a single row or group is always
    trained on and never tested. A test set may lack a rare class, but is never empty, so very
    few groups give fewer than `n_folds` folds. Other outcomes have strata in the classes' place.
    """
    y = strata_of(y, groups)
    group = np.arange(len(y)) if groups is None else np.unique(groups, return_inverse=True)[1]
    fold = _deal_groups(y, group, n_folds, rng)[group]
    for code in np.unique(y):
        rows = np.flatnonzero(y == code)
        if (fold[rows] == fold[rows[0]]).all():
            fold[group == group[rows[0]]] = _NEVER_TESTED
    tested = np.unique(fold[fold != _NEVER_TESTED])
    if not len(tested):
        raise InputError(
            f"The {len(y)} rows form {group.max() + 1} group(s), and holding out any of them would "
            "remove a whole class. Cross-validation needs a class size of at least 2 distinct "
            "rows or groups."
        )
    return [(np.flatnonzero(fold != each), np.flatnonzero(fold == each)) for each in tested]


def _deal_groups(y: Rows, group: Rows, n_folds: int, rng: np.random.Generator) -> Rows:
    """Deal the groups to the folds like cards: class by class, and large groups first."""
    sizes = np.bincount(group)
    rarity = np.bincount(y).argsort(kind="stable").argsort()
    stratum = np.full(len(sizes), len(rarity))
    np.minimum.at(stratum, group, rarity[y])  # A mixed group counts as its rarest class.
    order = np.lexsort((rng.permutation(len(sizes)), -sizes, stratum))
    return order.argsort() % n_folds
