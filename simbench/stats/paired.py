"""Scores arranged with the replicate as the unit, since all cells of one share their draws."""

import pandas as pd

from simbench.measures.registry import MEASURES


def complete(table: pd.DataFrame, measure: str) -> pd.DataFrame:
    """Keep the cells that have a measure at all, and the replicates that have it in all of them.

    Leaving out single failed tasks would compare averages over different datasets.
    """
    if measure not in table:
        return table.iloc[:0].assign(**{measure: 0.0})
    known = table[table[measure].notna()]
    n_cells = known.groupby("replicate")["cell"].transform("size")
    return known[n_cells == known["cell"].nunique()]


def fully_crossed(table: pd.DataFrame, column: str, others: list[str]) -> pd.DataFrame:
    """Keep the combinations of `others` that have every level of `column`.

    Otherwise a selector that fails on large data, say, would pass for an effect of size.
    """
    if not others:
        return table
    n_levels = table.groupby(others, dropna=False)[column].transform("nunique", dropna=False)
    return table[n_levels == table[column].nunique(dropna=False)]


def level_means(table: pd.DataFrame, measure: str, column: str) -> pd.DataFrame:
    """Return a row per replicate, and a column per level with its mean over all else."""
    # Numbered levels keep their order through a sort. unstack(sort=False) mislabels values.
    codes, levels = pd.factorize(table[column], use_na_sentinel=False)
    means = table[measure].groupby([table["replicate"], codes]).mean().unstack()
    return means.set_axis(levels, axis="columns")


def least_step(table: pd.DataFrame, measure: str, n_levels: int = 1) -> float:
    """Return how far one feature more or less in one cell moves a replicate's mean."""
    per_cell = MEASURES[measure].step(table["k"].max()) if measure in MEASURES else 0.0
    return float(per_cell * n_levels / table["cell"].nunique())
