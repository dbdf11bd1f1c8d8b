"""How much of the truth a ranking finds.

A relevant feature and its redundant copies form a group, which is found when any member is in
the top k. A further member of a found group, and a redundant column that mixes several relevant
features, earn no credit, but they are no false discoveries either. Decoys and noise are.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from simbench.arrays import Floats, Indices, Mask
from simbench.errors import InputError


class _Groups(NamedTuple):
    """The groups of relevant features, and which columns are false discoveries."""

    members: Indices  # The columns of all groups, group after group.
    starts: Indices
    is_false: Mask
    n_false: int


def recovery(
    orders: ArrayLike, k: int, roles: Sequence[str], stands_for: Sequence[str]
) -> dict[str, Floats]:
    """Score the top `k` of each run against the truth.

    Parameters
    ----------
    orders : array of int, shape (n_runs, n_features)
        Per run, all columns, best first.
    roles, stands_for : sequence of str
        As in `Truth`.

    Returns
    -------
    dict of arrays of shape (n_runs,)
        `recall` and `precision`: the groups found, over all groups and over k.
        `exact_recovery`: 1 if all groups are found, whatever else the top k holds.
        `false_discovery_rate`: the share of decoys and noise in the top k.
        `ranking_auc`: the chance that a group's best member precedes a decoy or noise column.
        `success_index`: that of Bolón-Canedo et al. (2013), at most 100; it counts every pick
        that earns no credit as irrelevant.
        A score is NaN if the truth lacks the kind of column that it divides by.
    """
    orders = np.asarray(orders)
    p = len(roles)
    if orders.ndim != 2 or orders.shape[1] != p or orders.dtype.kind not in "iu":
        raise InputError(
            f"orders has shape {orders.shape} and type {orders.dtype}. Give one row per run, with "
            f"the indices of all {p} columns, best first."
        )
    if not 1 <= k <= p:
        raise InputError(f"k is {k}, but there are {p} features. Choose k from 1 to {p}.")
    groups = _groups(tuple(roles), tuple(stands_for))
    n_groups = len(groups.starts) or np.nan

    runs = np.arange(len(orders))[:, None]
    places = np.full(orders.shape, -1)
    if orders.min(initial=0) >= 0 and orders.max(initial=0) < p:
        places[runs, orders] = np.arange(p)
    if places.min(initial=0) < 0:
        raise InputError(f"Each row of orders must hold every index from 0 to {p - 1} once.")
    best = np.minimum.reduceat(places[:, groups.members], groups.starts, axis=1)
    found = (best < k).sum(axis=1)
    false_so_far = groups.is_false[orders].cumsum(axis=1)

    recall = found / n_groups
    n_others = p - n_groups
    # alpha / It, where alpha = min(1/2, Rt / It).
    cost = min(0.5, n_groups / n_others) / n_others if n_others else 0.0
    n_pairs = n_groups * groups.n_false or np.nan
    return {
        "recall": recall,
        "precision": found / k,
        "exact_recovery": np.floor(recall),
        "false_discovery_rate": false_so_far[:, k - 1] / k,
        "ranking_auc": 1 - false_so_far[runs, best].sum(axis=1) / n_pairs,
        "success_index": 100 * (recall - cost * (k - found)),
    }


@lru_cache(maxsize=64)
def _groups(roles: tuple[str, ...], stands_for: tuple[str, ...]) -> _Groups:
    """Group each relevant column with its redundant copies."""
    if len(roles) != len(stands_for):
        raise InputError(
            f"There are {len(roles)} roles but {len(stands_for)} values of stands_for. "
            "Give one of each per column."
        )
    groups: dict[str | int, list[int]] = {}
    for column, (role, name) in enumerate(zip(roles, stands_for, strict=True)):
        if role == "relevant" or (name and role == "redundant"):
            groups.setdefault(name or column, []).append(column)
    sizes = np.array([len(group) for group in groups.values()], dtype=np.intp)
    members = np.array([column for group in groups.values() for column in group], dtype=np.intp)
    is_false = np.array([role not in ("relevant", "redundant") for role in roles])
    return _Groups(members, sizes.cumsum() - sizes, is_false, int(is_false.sum()))
