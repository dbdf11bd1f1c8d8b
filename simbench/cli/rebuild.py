"""`simbench report DIR`: write the tables, figures and report again, without fitting."""

import joblib

from simbench.api.studies import open_scores
from simbench.cli.outcome import print_outcome
from simbench.errors import InputError
from simbench.report.export import export


def main(words: list[str]) -> int:
    if len(words) != 1:
        raise InputError("Name one output folder, as in: simbench report outputs/overlap")
    scores = open_scores(words[0])
    if scores.store.path is not None:
        export(scores, scores.store.path.parent, joblib.cpu_count())
        print_outcome(scores, scores.store.path.parent)
    return 0
