"""The settings that won the tuning, and how the others did."""

import pandas as pd

from simbench.analysis.results import Results, scores_of
from simbench.phrases import counted, joined
from simbench.report.content import Section, Table, series_names
from simbench.study.model import Candidate


def winners(results: Results) -> Section | None:
    """Return the section that names the winning settings, if the study was tuned."""
    scores = scores_of(results)
    labels, tuning = scores.labels, scores.study.tuning
    if tuning is None:
        return None
    objective, replicates = labels.of(tuning.objective), counted(tuning.replicates, "replicate")
    named = joined(
        f"{labels.series(each.selector)} with {each.in_words}"
        for each in tuning.candidates
        if each.is_winner
    )
    rows = pd.DataFrame(
        map(_row, tuning.candidates), columns=["selector", "settings", objective, "verdict"]
    )
    rows["selector"] = series_names(labels, rows["selector"])
    caption = (
        f"Mean {objective} on the replicates of tuning. The winners' values here are too hopeful."
    )
    methods = (
        f"Settings were chosen by their mean {objective} over all datasets, on {replicates} of "
        f"their own. Only the winners were compared, on other replicates: {named}."
    )
    finding = f"Tuning on {replicates} of its own chose {named}."
    return Section("Tuning", [finding, Table("tuning", caption, rows)], methods=[methods])


def _row(candidate: Candidate) -> tuple[str, ...]:
    if candidate.value is None:
        return candidate.selector, candidate.in_words, "", "some fits failed"
    verdict = "winner" if candidate.is_winner else ""
    return candidate.selector, candidate.in_words, f"{candidate.value:.3f}", verdict
