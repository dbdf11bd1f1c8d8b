"""Where a curve over sample size reaches a target."""

import numpy as np


def size_needed(sizes: np.ndarray, values: np.ndarray, target: float) -> float:
    """Interpolate, in log size, where the values first reach the target; else infinity."""
    reached = np.flatnonzero(values >= target)
    if not len(reached):
        return np.inf
    pair = slice(max(0, reached[0] - 1), reached[0] + 1)
    return float(np.exp(np.interp(target, values[pair], np.log(sizes[pair]))))


def size_in_words(size: float, sizes: np.ndarray) -> str:
    """Say a needed size, which is never extrapolated beyond the `sizes` that were tried."""
    if size == np.inf:
        return f"more than {sizes[-1]}"
    return f"{sizes[0]} or fewer" if round(size) <= sizes[0] else f"{size:.0f}"


def sizes_in_words(value: float, fewest: float, most: float, sizes: np.ndarray) -> str:
    """Say a needed size with its interval."""
    said, low, high = (size_in_words(size, sizes) for size in (value, fewest, most))
    return said if low == high else f"{said} (interval: {low} to {high})"
