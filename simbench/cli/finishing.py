"""What the subcommands that make a study share: progress, the files, the summary and the status."""

import shlex
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial

from simbench.analysis.caveats import caveats
from simbench.analysis.results import Results, tables_of
from simbench.api.running import plan_in_words, run_config, write_outputs
from simbench.cli.terminal import progress_bar
from simbench.config.build import RunConfig
from simbench.execution.backends.in_process import InProcess
from simbench.execution.plan import Plan


def watch(plan: Plan, with_bar: bool = True) -> AbstractContextManager[Callable[[int], None]]:
    print(plan_in_words(plan), flush=True)
    return progress_bar(len(plan.items)) if with_bar else nullcontext(lambda n_items: None)


def run_and_report(config: RunConfig) -> tuple[Results, int]:
    # A live bar would draw over a debugger's prompt.
    results = run_config(config, partial(watch, with_bar=not isinstance(config.backend, InProcess)))
    return results, 0 if config.dry_run else finish(results, config.report, config.n_processes)


def finish(results: Results, with_report: bool, n_processes: int) -> int:
    """Write the files, print the summary, and return the exit status."""
    tables, report = tables_of(results), write_outputs(results, with_report, n_processes)
    candidates = tables.study.tuning.candidates if tables.study.tuning else ()
    for each in candidates:
        if each.is_winner or each.value is None:
            verdict = "won the tuning" if each.is_winner else "failed in tuning"
            print(f"{each.selector} with {each.in_words} {verdict}.")
    if report is not None:
        from simbench.cli.summary import print_summary  # It imports matplotlib.

        print_summary(report)
    else:
        for caveat in caveats(tables):
            print(f"Warning: {caveat}")
        print(f"Tables: {results.output}", flush=True)
    if len(failures := tables.failures):
        debug = shlex.join(["simbench", "debug", str(results.output), failures["task"].iloc[0]])
        print(f"To see why a task failed: {debug}", file=sys.stderr)
    faults = tables.scored.measure_faults if report is None else report.faults
    return int(bool(len(failures) or faults or any(each.value is None for each in candidates)))
