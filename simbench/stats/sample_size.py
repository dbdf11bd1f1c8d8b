"""Where a curve over sample size reaches a target."""

from typing import NamedTuple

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


class SizeNeeded(NamedTuple):
    """A needed size and the ends of its interval, in words."""

    size: str
    fewest: str
    most: str

    @classmethod
    def of(cls, value: float, fewest: float, most: float, sizes: np.ndarray) -> "SizeNeeded":
        return cls(*(size_in_words(size, sizes) for size in (value, fewest, most)))

    def __str__(self) -> str:
        return self.size + f" ({self.fewest} to {self.most})" * (self.fewest != self.most)

    def advice(self, selector: str, target: str) -> str:
        doubt = f"; it could take anything from {self.fewest} to {self.most}"
        return (
            f"Use {selector} with {'about ' * self.size.isdigit()}{self.size} samples to reach "
            f"{target}{doubt * (self.fewest != self.most)}."
        )
