"""What the terminal shows when a study is done."""

import sys
from pathlib import Path

from simbench.analysis.caveats import lack_of_evidence
from simbench.analysis.results import tables_of
from simbench.analysis.study_tables import StudyTables
from simbench.cli.terminal import Printable, print_all
from simbench.report.assembly import Report
from simbench.report.content import Table
from simbench.report.sections.overview import overview

MAX_LISTED = 20


def print_summary(report: Report) -> list[Printable]:
    """Print the short table, the findings, the warnings, the failures and where the report is.

    Return all of it but the failures.
    """
    tables = tables_of(report.results)
    first = next((section for section in report.sections if section.in_terminal), None)
    parts: list[Printable] = []
    for part in (first or overview(report.results)).in_terminal:
        if isinstance(part, Table):
            parts += [(part.caption, list(map(str, part.rows.columns)), part.texts()), ""]
        else:
            parts.append(str(part))
    parts += [f"- {finding}" for finding in report.findings or ()]
    if note := lack_of_evidence(tables):
        parts.append(note)
    parts += [f"Warning: {caveat}" for caveat in report.caveats]
    print_all(parts)
    _print_failures(tables)
    print(last := f"Report: {Path(report.results.output or '', 'report.html')}")
    return [*parts, last]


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
