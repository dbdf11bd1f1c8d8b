"""Each selector's errors beside the rate that it promises."""

import pandas as pd

from simbench.analysis.study_tables import StudyTables
from simbench.stats.estimate import MIN_REPLICATES
from simbench.stats.intervals import t_estimate

#: The measure that each kind of promise is about.
ACHIEVED = {"promised_fdr": "natural_fdr", "promised_false_positives": "natural_false_positives"}


def promise_checks(tables: StudyTables) -> pd.DataFrame:
    """Return the rows of `tables.main` that have a promise and a truth, each with a verdict.

    A promise `is_broken` if the whole interval lies above it. The intervals of one selector hold
    together, since among many datasets some would by chance.
    """
    parts = [tables.main.iloc[:0].assign(promise="", is_broken=False, has_evidence=False)]
    for promise, measure in ACHIEVED.items():
        if not (tables.has(promise) and tables.has(measure)):
            continue
        values = tables.replicates.groupby("cell")[measure]
        for _, rows in tables.main.dropna(subset=[promise, measure]).groupby(
            "selector", sort=False
        ):
            lows = [t_estimate(values.get_group(cell), 0.1, len(rows)).low for cell in rows["cell"]]
            has_evidence = values.count()[rows["cell"]].to_numpy() >= MIN_REPLICATES
            is_broken = has_evidence & (rows[promise] < lows)
            is_broken &= rows[promise] < rows[f"{measure}_low"]  # As the tables show it.
            parts.append(
                rows.assign(promise=promise, is_broken=is_broken, has_evidence=has_evidence)
            )
    return pd.concat(parts)


def promise_axes(tables: StudyTables, promise: str) -> list[str]:
    """Return the selectors' own axes that set a promise, as `q` does."""
    table = tables.main.dropna(subset=promise)
    return [
        axis
        for axis in tables.design.varied_selector_axes
        if (table[axis] == table[promise])[table[axis].notna()].all() and table[axis].notna().any()
    ]
