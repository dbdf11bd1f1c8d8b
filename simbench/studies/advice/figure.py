"""Predictions over sample size, with what the pilot's own subsamples gave."""

import pandas as pd

from simbench.report.charts import Axis, Curves, Guide, Panel
from simbench.studies.advice.choice import Targets
from simbench.studies.advice.prediction import Case


def panel_of(case: Case, measure: str, targets: Targets) -> Panel:
    measured = case.checks[["series", "n_samples", measure]].rename(columns={measure: "measured"})
    rows = pd.concat([case.predicted, measured], ignore_index=True)
    chance, target = case.chance[measure], targets.get(measure)
    guides = [
        Guide(f"your pilot: {case.pilot_size}", x=case.pilot_size, is_faint=True),
        Guide("chance", y=chance, is_faint=True),
        *([] if target is None else [Guide(f"target: {target:g}", y=target)]),
    ]
    lowest = min(0, rows[[measure, "measured"]].min(axis=None))  # R squared can be negative.
    y = Axis(limits=((lowest or max(0, chance - 0.15)) - 0.06, 1.02))
    return Panel("", Curves(rows, "n_samples", measure, scale="log"), y=y, guides=guides)
