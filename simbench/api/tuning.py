"""Choose each selector's settings on replicates of their own, and keep only the winners."""

from dataclasses import replace

import numpy as np
import pandas as pd

from simbench.analysis.study_tables import StudyTables
from simbench.config.objective import LOWER_IS_BETTER, contenders
from simbench.config.schema import TUNING_START
from simbench.errors import InputError
from simbench.seeds import stream
from simbench.study.model import Candidate, Study, Tuning

SECTION = {"_target_": "simbench.studies.tuning.winners"}


def tuning_study(study: Study, tuning: Tuning) -> Study:
    """Return the study of all candidates. It is the same whatever `first_replicate` is."""
    numbers = range(TUNING_START, TUNING_START + tuning.replicates)
    cells = (cell.with_replicates(numbers) for own in contenders(study).values() for cell in own)
    if tuning.objective != "reference_stability":
        cells = (replace(cell, reference=None) for cell in cells)
    return replace(study, cells=tuple(cells), complexity=(), tuning=None)


def mean_objective(rows: pd.DataFrame, objective: str) -> float:
    """Return the mean over some rows of a summary, or NaN if any fit behind them is missing."""
    is_whole = objective in rows and not np.any(rows.get("n_missing_runs", 0))
    return float(rows[objective].mean()) if is_whole else np.nan


def with_winners(study: Study, tuning: Tuning, tables: StudyTables) -> Study:
    """Return the study without the settings that lost."""
    objective, sign = tuning.objective, -1 if tuning.objective in LOWER_IS_BETTER else 1
    table = tables.main.assign(
        key=[tables.study.cells[n].selector.key for n in tables.main["cell"]]
    )
    candidates, losers = [], set()
    for name, own in table.groupby("selector", sort=False):
        variants = dict(list(own.groupby("key", sort=False)))
        values = pd.Series({key: mean_objective(rows, objective) for key, rows in variants.items()})
        if values.isna().all():
            failures = tables.failures.loc[tables.failures["selector"] == name, "message"]
            cause = (
                f"Fits failed with each: {failures.iloc[0]}"
                if len(failures)
                else "Choose another objective."
            )
            raise InputError(f"No setting of {name} has a value of {objective} to tune by. {cause}")
        best = sorted(
            values.index[np.isclose(sign * values, (sign * values).max(), rtol=1e-12, atol=0)]
        )
        winner = best[stream(study.cells[0].seed, "tuning", str(name)).integers(len(best))]
        losers |= variants.keys() - {winner}
        for key, rows in variants.items():
            settings = tables.study.cells[rows["cell"].iloc[0]].settings
            axes = (
                a
                for a in tables.design.varied_selector_axes
                if a.startswith(f"{name}.") and a in settings
            )
            varied = {axis.partition(".")[2]: settings[axis] for axis in axes}
            value = None if np.isnan(values[key]) else float(values[key])
            candidates.append(Candidate(str(name), varied, value, key == winner))
    tuned = replace(
        study,
        cells=tuple(cell for cell in study.cells if cell.selector.key not in losers),
        tuning=replace(tuning, candidates=tuple(candidates)),
        sections=(*study.sections[:2], SECTION, *study.sections[2:]),
    )
    gone = set(tables.design.varied_selector_axes)
    return replace(
        tuned,
        x_axes=tuple(axis for axis in study.x_axes if axis not in gone),
        heatmap_axes=tuple(axis for axis in study.heatmap_axes if axis not in gone),
    )
