"""`simbench debug DIR TASK`: repeat one fit in this process. The store stays as it is."""

import sys

import numpy as np

from simbench.analysis.results import tables_of
from simbench.analysis.study_tables import StudyTables
from simbench.api.running import load_results
from simbench.errors import InputError
from simbench.execution.backends.in_process import InProcess
from simbench.execution.work import FitItem, WorkerContext, WorkItem, key_of
from simbench.store.records import Fit, unpack
from simbench.study.tasks import all_descriptions, all_tasks

WITH_PDB = ("--pdb", "pdb=true")


def main(words: list[str]) -> int:
    named = [word for word in words if word not in (*WITH_PDB, "pdb=false")]
    if len(named) != 2:
        raise InputError(
            "Name an output folder and a task of its runs.csv, as in: simbench debug DIR TASK. "
            "Add pdb=true for the debugger."
        )
    tables = tables_of(load_results(named[0]))
    item = _find(tables, named[1])
    key, cell = key_of(item), item.task.cell if isinstance(item, FitItem) else item.cell
    what = "the description of"
    if isinstance(item, FitItem):
        task = item.task
        place = f"replicate {task.replicate}, resample {task.resample}, seed {task.seed}"
        what = f"{cell.selector.name} ({place}) on"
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
    print(
        "It succeeded." + " The command that made the study will try it again." * bool(stored_error)
    )
    if isinstance(item, FitItem) and result.fit is not None:
        _print_fit(tables, item, result.fit)
    return 0


def _find(tables: StudyTables, typed: str) -> WorkItem:
    """The start of a key will do."""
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
