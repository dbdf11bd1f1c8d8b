"""`simbench report DIR`: write the tables, figures and report again, without fitting."""

import os

import joblib

from simbench.api.running import load_results
from simbench.cli.summary import print_summary
from simbench.errors import InputError
from simbench.report.figure_options import FigureOptions
from simbench.report.render.export import write_report


def main(words: list[str]) -> int:
    settings = [word for word in words if "=" in word and not os.path.exists(word)]  # noqa: PTH110
    folders = [word for word in words if word not in settings]
    if len(folders) != 1:
        raise InputError("Name one output folder, as in: simbench report outputs/overlap")
    options = FigureOptions.parse(settings)
    report = write_report(load_results(folders[0]), joblib.cpu_count(), options=options)
    print_summary(report)
    return 1 if report.faults else 0
