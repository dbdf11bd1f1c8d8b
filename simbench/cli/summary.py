"""What the terminal shows when a study is done."""

import sys
from pathlib import Path

from simbench.analysis.caveats import lack_of_evidence
from simbench.analysis.results import tables_of
from simbench.analysis.study_tables import StudyTables
from simbench.cli.terminal import print_table
from simbench.report.assembly import Report
from simbench.report.content import Table
from simbench.report.sections.overview import overview

MAX_LISTED = 20


def print_summary(report: Report) -> None:
    """Print the short table, the findings, the warnings, the failures and where the report is."""
    tables = tables_of(report.results)
    first = next((section for section in report.sections if section.in_terminal), None)
    for part in (first or overview(report.results)).in_terminal:
        if isinstance(part, Table):
            print_table(part.caption, list(part.rows.columns), part.texts())
            print()
        else:
            print(part)
    for finding in report.findings or ():
        print(f"- {finding}")
    if note := lack_of_evidence(tables):
        print(note)
    for caveat in report.caveats:
        print(f"Warning: {caveat}")
    sys.stdout.flush()
    _print_failures(tables)
    print(f"Report: {Path(report.results.output or '', 'report.html')}")


def _print_failures(tables: StudyTables) -> None:
    failures = tables.failures
    if failures.empty:
        return
    print(f"{len(failures)} task(s) failed:", file=sys.stderr)
    groups = failures.groupby(["selector", "message"], sort=False)["dataset"]
    for (selector, message), datasets in list(groups)[:MAX_LISTED]:
        names = list(datasets.unique())
        where = ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")
        print(f"  {selector} on {where} ({len(datasets)}): {message}", file=sys.stderr)
    if len(groups) > MAX_LISTED:
        print("  The rest are in runs.csv and the report.", file=sys.stderr)
