"""Class ratios as users type them, and the class sizes that they mean."""

from collections.abc import Sequence

import numpy as np

from simbench.arrays import Floats, Indices
from simbench.errors import InputError

Ratio = str | Sequence[float]


def parse_ratio(ratio: Ratio, n_classes: int, name: str) -> Floats:
    """Return one positive weight per class from text such as "25:10:20:5", or from a list."""
    try:
        parts = ratio.split(":") if isinstance(ratio, str) else ratio
        weights = np.array([float(part) for part in parts])
    except ValueError:
        weights = np.array([np.nan])
    if not (np.isfinite(weights) & (weights > 0)).all():
        raise InputError(f"{name} is {ratio!r}. Give positive numbers, such as 3:1 or [3,1].")
    if len(weights) != n_classes:
        raise InputError(
            f"{name} is {ratio!r}, which has {len(weights)} part(s), but there are {n_classes} "
            "classes. Give one number per class, separated by colons."
        )
    return weights


def apportion(n_samples: int, weights: Floats) -> Indices:
    """Split `n_samples` in proportion to the weights, by largest remainder."""
    exact = n_samples * weights / weights.sum()
    sizes = np.floor(exact).astype(np.intp)
    sizes[np.argsort(sizes - exact, kind="stable")[: n_samples - sizes.sum()]] += 1
    return sizes


def undersampled_sizes(sizes: Indices, weights: Floats) -> Indices:
    """Return the largest class sizes in the ratio of the weights that `sizes` can supply."""
    return np.rint(weights * (sizes / weights).min()).astype(np.intp)


def check_class_sizes(sizes: Indices) -> None:
    """Raise if a class would have fewer than two rows, and so no variance."""
    if sizes.min() < 2:
        raise InputError(
            f"The classes would have {', '.join(map(str, sizes))} rows, but each needs at least 2. "
            "Raise n_samples, or make the class ratio more even."
        )
