"""A value with its interval, and the evidence that a verdict needs."""

from typing import NamedTuple

import numpy as np

ALPHA = 0.05


#: With fewer replicates than this there are figures, but never a verdict.
MIN_REPLICATES = 5


class Estimate(NamedTuple):
    """A value and its interval, whose ends are NaN if there is none."""

    value: float
    low: float = np.nan
    high: float = np.nan

    def texts(self, style: str = ".2f") -> list[str]:
        """Return the value and the two ends as text."""
        texts = (format(each, style) for each in self)
        # What rounds to zero gets no sign: "-0.06 to +0.00" would seem to cross it.
        return [text if text.strip("+-0.%") else text.lstrip("+-") for text in texts]

    def show(self, style: str = ".2f") -> str:
        """Return text such as "0.42 (0.38 to 0.47)"."""
        if np.isnan(self.value):
            return "undefined"
        value, low, high = self.texts(style)
        return value if np.isnan(self.low) else f"{value} ({low} to {high})"
