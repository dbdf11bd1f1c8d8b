"""Bring what an earlier release stored up to date."""

import sqlite3
from collections.abc import Callable
from typing import Any

import numpy as np

from simbench.store.records import Fit, unpack


def _keep_rows(db: sqlite3.Connection) -> None:
    """Change nothing: the next format only allows more. Its number keeps older releases out."""


#: The step from each format to the next. All steps run in one transaction when a store is opened.
#: Format 2 adds the array forms `b` and `d`, and fits without scores.
#: Format 3 adds sampled designs, which 0.2.0 would take for grids, and corrections that enter keys.
MIGRATIONS: dict[int, Callable[[sqlite3.Connection], None]] = {1: _keep_rows, 2: _keep_rows}


def current_format() -> int:
    return max(MIGRATIONS, default=0) + 1


def is_readable(found: int) -> bool:
    """Return whether a store of this format can be read as it is, with no migration."""
    return all(MIGRATIONS[older] is _keep_rows for older in range(found, current_format()))


def migrate(db: sqlite3.Connection) -> None:
    """Take a store to the current format. The caller holds the transaction."""
    (found,) = db.execute("PRAGMA user_version").fetchone()
    for older in range(found, current_format()):
        MIGRATIONS[older](db)
        db.execute(f"PRAGMA user_version = {older + 1}")


def is_of_0_1(fields: dict[str, Any]) -> bool:
    """Return whether version 0.1 stored the study with these fields."""
    return "libraries" not in fields


def lost_its_subset(fit: Fit) -> bool:
    """Return whether version 0.1 may have taken a function's mask for scores in this fit.

    The scores must tell, since a task's key does not say whether its function returns a mask.
    """
    scores = unpack(fit.scores or b"")
    return fit.natural is None and bool(np.isin(scores[~np.isnan(scores)], (0, 1)).all())


def is_of_0_2_or_earlier(fields: dict[str, Any]) -> bool:
    """Return whether version 0.2.0 or an earlier one stored the study with these fields."""
    return fields.get("factors") is None


def plugin_was_misread(fit: Fit, *, has_weights: bool) -> bool:
    """Return whether version 0.2.0 may have misread the plug-in of this fit.

    Scores that rise or fall with the column came from a sorted Series that was read by position,
    and equal ones from code that compared text labels with numbers. Zeros among weights stand for
    a natural subset, unless the weights are a tree model's shares or counts. `has_weights` says
    whether the plug-in may be an estimator with `coef_`.
    """
    scores = unpack(fit.scores or b"")
    scores = scores[~np.isnan(scores)]
    if (scores[1:] >= scores[:-1]).all() or (scores[1:] <= scores[:-1]).all():
        return True
    is_of_trees = np.isclose(scores.sum(), 1) or (scores == scores.round()).all()
    return bool(has_weights and fit.natural is None and scores.min() == 0 and not is_of_trees)


def complete_study(fields: dict[str, Any]) -> dict[str, Any]:
    """Give a stored study the fields that it lacks, where no default would be right."""
    if "sections" not in fields:
        fields["sections"] = _sections_of_0_1(fields)
    return fields


def _sections_of_0_1(fields: dict[str, Any]) -> list[Any]:
    """Return the sections that version 0.1, which stored no list of them, tried to show."""
    sources = [cell["source"] for cell in fields["cells"]]
    middle = ["recovery", "stability", "accuracy", "features", "remedies", "resampling_bias"]
    if all(source["generator"] and source["table"] for source in sources):
        advice = {"_target_": "simbench.studies.planted.advice"}
        return ["findings", advice, *middle, "comparison", "run_time", "data", "all_results"]
    claims = [{"_target_": f"simbench.studies.{name}.claims"} for name in ("overlap", "genomics")]
    return [
        "findings",
        "overview",
        *middle,
        "comparison",
        "effects",
        *claims,
        "run_time",
        "data",
        "all_results",
    ]
