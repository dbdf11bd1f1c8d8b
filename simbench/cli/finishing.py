"""What the subcommands that make a study share: progress, the files, the summary and the status."""

import shlex
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import Any

from simbench.analysis.caveats import caveats
from simbench.analysis.results import Results, tables_of
from simbench.api.running import Watching, plan_in_words, run_config, write_outputs
from simbench.cli.progress import progress_bar
from simbench.cli.receipt import Receipt, software_stamp
from simbench.cli.terminal import Printable, print_all
from simbench.config.build import RunConfig
from simbench.execution.backends.in_process import InProcess
from simbench.execution.plan import Plan
from simbench.report.render.folder import locked


def watch(plan: Plan, with_bar: bool = True) -> Watching:
    print(plan_in_words(plan), flush=True)
    return progress_bar(plan.items) if with_bar else nullcontext(lambda results: None)


def run_and_report(config: RunConfig) -> tuple[Results, int]:
    software = software_stamp()  # First, since it may be updated while a long study runs.
    # A live bar would draw over a debugger's prompt.
    results = run_config(config, partial(watch, with_bar=not isinstance(config.backend, InProcess)))
    if config.dry_run:
        return results, 0
    assert results.output is not None
    tables = tables_of(results)
    receipt = Receipt(tables.study, tables.store, software)
    with locked(results.output):
        if (printed := receipt.printed()) is not None:
            print_all(printed)
            return results, 0
        with _noting_warnings() as warned:
            printed, status = finish(results, config.report, config.n_processes)
        if not (status or warned):
            receipt.keep(printed)
    return results, status


@contextmanager
def _noting_warnings() -> Iterator[list[Any]]:
    """Show warnings as usual, and list them too."""
    show, warned = warnings.showwarning, []

    def note(message: Any, *others: Any, **options: Any) -> None:
        warned.append(message)
        show(message, *others, **options)

    with warnings.catch_warnings():
        warnings.showwarning = note
        yield warned


def finish(results: Results, with_report: bool, n_processes: int) -> tuple[list[Printable], int]:
    """Write the files and print the summary. Return the summary and the exit status."""
    tables, report = tables_of(results), write_outputs(results, with_report, n_processes)
    candidates = tables.study.tuning.candidates if tables.study.tuning else ()
    printed: list[Printable] = []
    for each in candidates:
        if each.is_winner or each.value is None:
            verdict = "won the tuning" if each.is_winner else "failed in tuning"
            printed.append(f"{each.selector} with {each.in_words} {verdict}.")
    if report is None:
        printed += [f"Warning: {caveat}" for caveat in caveats(tables)]
        printed.append(f"Tables: {results.output}")
    print_all(printed)
    if report is not None:
        from simbench.cli.summary import print_summary  # It imports matplotlib.

        printed += print_summary(report)
    if len(failures := tables.failures):
        debug = shlex.join(["simbench", "debug", str(results.output), failures["task"].iloc[0]])
        print(f"To see why a task failed: {debug}", file=sys.stderr)
    faults = tables.scored.measure_faults if report is None else report.faults
    has_failed = len(failures) or faults or any(each.value is None for each in candidates)
    return printed, int(bool(has_failed))
