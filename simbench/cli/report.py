"""`simbench report DIR`: write the tables, figures and report again, without fitting."""

import joblib

from simbench.api.running import load_results
from simbench.cli.summary import print_summary
from simbench.errors import InputError
from simbench.report.render.export import write_report


def main(words: list[str]) -> int:
    if len(words) != 1:
        raise InputError("Name one output folder, as in: simbench report outputs/overlap")
    report = write_report(load_results(words[0]), joblib.cpu_count())
    print_summary(report)
    return 1 if report.faults else 0
