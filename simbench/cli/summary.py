"""What the terminal shows when a study is done."""

import sys
from pathlib import Path

from simbench.analysis.caveats import caveats
from simbench.analysis.study_tables import StudyTables
from simbench.cli.terminal import print_table
from simbench.report.advice_section import TITLE, advice_table, all_advice, assumptions
from simbench.report.sections.overview import overview

MAX_LISTED = 20


def print_summary(tables: StudyTables, output: Path) -> None:
    """Print the short table, the warnings, the failures and where the report is."""
    advice = all_advice(tables)
    if advice:
        caption, rows = TITLE, advice_table(advice)
    else:
        caption, rows = overview(tables, intervals=False)
    print_table(caption, list(rows.columns), rows.itertuples(index=False))
    print()
    if advice:
        print(assumptions(tables))
    if all(cell.replicates == 1 and not cell.source.is_real for cell in tables.study.cells):
        print("One replicate gives no intervals. For 95% intervals, add replicates=10.")
    for caveat in caveats(tables):
        print(f"Warning: {caveat}")
    sys.stdout.flush()
    _print_failures(tables)
    print(f"Report: {output / 'report.html'}")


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
