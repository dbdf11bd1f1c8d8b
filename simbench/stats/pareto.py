"""The selectors that no other beats on both of two scores."""

import pandas as pd


def pareto_front(table: pd.DataFrame, x: str, y: str) -> pd.DataFrame:
    """Return the rows that no other row matches in both columns and beats in one, by `x`."""
    table = table.dropna(subset=[x, y])
    points = table[[x, y]].to_numpy()
    matches = (points[None, :] >= points[:, None]).all(axis=2)
    beats = (points[None, :] > points[:, None]).any(axis=2)
    return table[~(matches & beats).any(axis=1)].sort_values(x)
