"""# FORWARD"""

from simbench.analysis.results import Results  # FORWARD
from simbench.report.assembly import build_report  # FORWARD


def methods_paragraph(tables, tests=()):  # type: ignore  # FORWARD
    return " ".join(build_report(Results(tables)).methods)
