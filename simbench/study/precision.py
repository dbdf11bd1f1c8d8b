"""The rule by which `precision` adds replicates. It sees only the widths of the intervals.

Stopping as soon as an interval is narrow would favour the samples that have missed a rare bad
replicate. So the first look comes only when such replicates, if they mattered, would have been
seen, and there are few looks after it.
"""

import math

#: The first look comes no earlier than this, and at the second figure for a score with no bounds.
FEWEST, FEWEST_WITHOUT_BOUNDS = 10, 30
LEAST_GROWTH = 1.2


def first_look(half_width: float, span: float) -> int:
    """Return the number of replicates that every dataset gets, for a score that spans this much.

    By the rule of three, n replicates that all agree leave room for a share 3 / n that differ. At
    this n, those cannot move the mean by more than the width that is asked for.
    """
    if math.isinf(span):
        return FEWEST_WITHOUT_BOUNDS
    return max(FEWEST, math.ceil(round(3 * span / (2 * half_width), 6)))


def next_look(n_replicates: int, excess: float, cap: int) -> int:
    """Return a dataset's next number of replicates, which is the present one if it is done.

    `excess` is its widest interval over the width that is asked for. Stein's two-stage rule would
    multiply by its square. A lower power needs a few more looks, and wastes far fewer fits when the
    first replicates overstate the spread.
    """
    if not excess > 1:  # NaN too: more replicates would not give it an interval.
        return n_replicates
    return math.ceil(min(cap, n_replicates * max(LEAST_GROWTH, min(excess, cap) ** 1.5)))
