"""How near a study's intervals are to the `precision` that it asked for."""

from collections.abc import Iterator

import pandas as pd

from simbench.analysis.columns import with_interval
from simbench.analysis.scores import Scores
from simbench.phrases import counted, joined
from simbench.study.model import Precision, Study

MAX_NAMED = 20  # Datasets, in a warning.


def half_widths(scores: Scores, precision: Precision) -> pd.Series:
    """Return for each row of `scores.asked` half the width of its widest interval, or NaN."""
    ends = (scores.asked.reindex(columns=with_interval(name)[1:]) for name in precision.objective)
    return pd.concat([each.diff(axis=1).iloc[:, 1] / 2 for each in ends], axis=1).max(axis=1)


def precision_caveats(scores: Scores) -> Iterator[str]:
    """Warn of the cells whose intervals are wider than asked, and name them."""
    if (precision := scores.study.precision) is None:
        return
    rows = scores.asked.assign(half_width=half_widths(scores, precision))
    rows = rows[rows["half_width"] > precision.half_width]
    is_capped = rows["replicates"] >= precision.cap
    asked = f"precision={precision.half_width:g} in {joined(precision.objective)}"
    if is_capped.any():
        yield (
            f"The cap of {precision.cap:,} replicates left {_named(rows[is_capped], asked)} Raise "
            "replicates; the stored fits are kept."
        )
    if not is_capped.all():
        yield f"The run ended with {_named(rows[~is_capped], asked)} The same command goes on."


def _named(rows: pd.DataFrame, asked: str) -> str:
    """Return the end of a sentence that counts and names cells, the widest first."""
    rows = rows.sort_values("half_width", ascending=False, kind="stable")
    names = [
        f"{joined(each['series'].unique())} on {dataset} ({each['half_width'].max():.3g})"
        for dataset, each in rows.groupby("dataset", sort=False)
    ]
    if len(names) > MAX_NAMED:
        names[MAX_NAMED:] = [f"those on {len(names) - MAX_NAMED} more, which summary.csv shows"]
    cells = counted(rows["cell"].nunique(), "cell")
    return f"{cells} short of {asked}. With the widest half-width, they are {'; '.join(names)}."


def precision_in_words(study: Study) -> str:
    """Return the sentences for the Methods of a study that has a `precision`."""
    precision = study.precision
    assert precision is not None
    return (
        f"Each dataset first got {min(precision.first_look, precision.cap):,} replicates. More "
        f"were added in stages, alike for all its selectors, until every 95% interval of "
        f"{joined(precision.objective)} on it had a half-width of at most "
        f"{precision.half_width:g}, or it had {precision.cap:,}. Comparisons and effects across "
        "datasets use the replicates that all of those have."
    )
