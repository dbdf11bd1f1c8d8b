"""The subcommands that work on stored studies: `report`, `merge`, `rerun` and `debug`."""

import os
import shlex
import sys
from pathlib import Path

import joblib
import numpy as np

from simbench.analysis.results import tables_of
from simbench.analysis.study_tables import StudyTables
from simbench.api.merging import merge
from simbench.api.repeating import agreement, command_again, configure_again
from simbench.api.running import load_results
from simbench.cli.finishing import finish, print_summary, run_and_report
from simbench.cli.run import show_config
from simbench.config.overrides import read_plain_value
from simbench.config.schema import check_keys
from simbench.errors import InputError
from simbench.execution.backends.local import InProcess
from simbench.execution.work import FitItem, WorkerContext, WorkItem, key_of
from simbench.store.records import Fit, unpack
from simbench.study.tasks import all_descriptions, all_tasks

MAX_LISTED = 20
WITH_PDB = ("--pdb", "pdb=true")


def report(words: list[str]) -> int:
    """Run `simbench report DIR`: write the tables, figures and report again, without fitting."""
    # These import matplotlib, which the other subcommands may not need.
    from simbench.report.figure_options import FigureOptions
    from simbench.report.render.export import write_report

    settings = [word for word in words if "=" in word and not os.path.exists(word)]  # noqa: PTH110
    folders = [word for word in words if word not in settings]
    if len(folders) != 1:
        raise InputError("Name one output folder, as in: simbench report outputs/overlap")
    options = FigureOptions.parse(settings)
    results = load_results(folders[0])
    written = write_report(results, joblib.cpu_count(), options=options)
    print_summary(written, results)
    return 1 if written.faults else 0


def merge_folders(words: list[str]) -> int:
    """Run `simbench merge A B output=C`: unite the stores of several studies."""
    inputs = [word for word in words if "=" not in word or Path(word).exists()]
    settings = dict(read_plain_value(word) for word in words if word not in inputs)
    check_keys(settings, ["output", "report"], "")
    if len(inputs) < 2 or not settings.get("output"):
        raise InputError(
            "Name two or more output folders and a new one, as in: simbench merge A B output=C"
        )
    if not isinstance(with_report := settings.get("report", True), bool):
        raise InputError(f"report is {with_report!r}, but it should be true or false.")
    output = Path(settings["output"]).expanduser()
    results, conflicts = merge(inputs, output, shlex.join(["simbench", "merge", *words]))
    _, status = finish(results, with_report, joblib.cpu_count())
    if conflicts:
        listing = output / "conflicts.txt"
        listing.write_text("\n".join([*conflicts, ""]), encoding="utf-8")
        print(
            *conflicts[:MAX_LISTED], f"All conflicts are in {listing}.", sep="\n", file=sys.stderr
        )
    return 1 if conflicts else status


def rerun(words: list[str]) -> int:
    """Run `simbench rerun DIR [KEY=VALUE ...]`: repeat a study, and tell what has changed."""
    if not words or words[0].startswith("-"):
        raise InputError("Name an output folder first, as in: simbench rerun outputs/quick")
    earlier = load_results(words[0])
    then = tables_of(earlier)
    command = command_again(then, words[1:], shlex.join(["simbench", "rerun", *words]))
    if command.show_config:
        return show_config(command)
    config, changes = configure_again(then, command)
    unchanged = "Nothing has changed since: plug-in source, data and libraries are the same."
    print("\n".join(changes) or unchanged)
    is_in_place = (
        config.output is not None
        and config.output.resolve() == (earlier.output or config.output).resolve()
    )
    if is_in_place:
        print("Stored fits are kept. To compute them all again, add output=NEW.")
    results, status = run_and_report(config)
    if not (is_in_place or config.dry_run):
        print(agreement(then, tables_of(results)))
    return status


def debug(words: list[str]) -> int:
    """Run `simbench debug DIR TASK`: repeat one fit in this process. The store stays as it is."""
    named = [word for word in words if word not in (*WITH_PDB, "pdb=false")]
    if len(named) != 2:
        raise InputError(
            "Name an output folder and a task of its runs.csv, as in: simbench debug DIR TASK. "
            "Add pdb=true for the debugger."
        )
    tables = tables_of(load_results(named[0]))
    item = _find_work_item(tables, named[1])
    key = key_of(item)
    if isinstance(item, FitItem):
        task, cell = item.task, item.task.cell
        place = f"replicate {task.replicate}, resample {task.resample}, seed {task.seed}"
        if cell.point is not None:
            place = f"point {cell.point}, {place}"
        what = f"{cell.selector.name} ({place}) on"
    else:
        cell, what = item.cell, "the description of"
    print(f"{key}: {what} {cell.source.name}")
    if stored_error := tables.store.errors().get(key):
        print(f"In the study it failed:\n{tables.store.tracebacks().get(key, stored_error)}")
    print("Running it here, with the code as it is now.", flush=True)

    table, has_pdb = cell.source.table, any(word in WITH_PDB for word in words)
    real_data = {table: tables.store.table(table)} if table else {}
    context = WorkerContext(real_data, tables.study.plugin_dirs, pdb=has_pdb)
    ((result,),) = InProcess().run([item], context)
    if result.error:
        if not has_pdb:
            print(
                result.traceback or result.error,
                "Add pdb=true to look around.",
                sep="\n",
                file=sys.stderr,
            )
        return 1
    outlook = " The command that made the study will try it again." if stored_error else ""
    print(f"It succeeded.{outlook}")
    if isinstance(item, FitItem) and result.fit is not None:
        _print_fit(tables, item, result.fit)
    return 0


def _find_work_item(tables: StudyTables, typed: str) -> WorkItem:
    """Return the task whose key starts with the typed text, or the description with that key."""
    found: dict[str, WorkItem] = {
        item.key: item for item in all_descriptions(tables.study) if item.key == typed
    }
    for task in all_tasks(tables.study):
        if task.key.startswith(typed):
            classifier = task.cell.classifier
            found[task.key] = FitItem(
                task, [(classifier, k) for k in task.cell.fits[task.k]] if classifier else []
            )
    if len(found) != 1:
        raise InputError(
            f"{len(found) or 'No'} tasks of this study start with '{typed}'. Give a value of the "
            "column task in runs.csv."
        )
    return found.popitem()[1]


def _print_fit(tables: StudyTables, item: FitItem, fit: Fit) -> None:
    """Print a fit's top features and warning, and whether its ranking is the stored one."""
    task, order = item.task, unpack(fit.order or b"")
    names = tables.draw(task.cell, task.replicate).feature_names
    k = task.k or task.cell.ks[0]
    print(f"Top {k}, in {fit.seconds:.3f} s: {', '.join(names[column] for column in order[:k])}")
    if fit.message:
        print(f"It warned: {fit.message}")
    for _, stored in tables.store.fits([task.key]):
        if stored.order:
            is_same = np.array_equal(unpack(stored.order), order)
            print(f"The ranking {'equals' if is_same else 'differs from'} the stored one.")
