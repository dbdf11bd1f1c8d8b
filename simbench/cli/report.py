"""`simbench report DIR`: write the tables, figures and report again, without fitting."""

import joblib

from simbench.api.running import open_study
from simbench.cli.summary import print_summary
from simbench.errors import InputError
from simbench.report.render.export import export


def main(words: list[str]) -> int:
    if len(words) != 1:
        raise InputError("Name one output folder, as in: simbench report outputs/overlap")
    tables = open_study(words[0])
    if tables.store.path is not None:
        export(tables, tables.store.path.parent, joblib.cpu_count())
        print_summary(tables, tables.store.path.parent)
    return 0
