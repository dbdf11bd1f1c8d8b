"""Run a configured study, or open one that was run."""

import shlex
import warnings
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from simbench.analysis.results import Results
from simbench.analysis.study_tables import StudyTables
from simbench.config.build import RunConfig, build_config
from simbench.config.command import parse_command
from simbench.errors import SimbenchWarning
from simbench.execution.execute import execute
from simbench.execution.plan import Plan, make_plan
from simbench.report.render.export import export
from simbench.report.render.folder import prepare_output
from simbench.store.database import FILE_NAME, Store

Watcher = Callable[[Plan], AbstractContextManager[Callable[[int], None]]]


def run(overrides: Sequence[str] | str = ()) -> Results:
    """Do what the `simbench` command does with these arguments, and return the results.

    Parameters
    ----------
    overrides : list of str
        Such as `["experiment=quick", "replicates=5"]`; `-m` and `--config-dir` work too.

    Raises
    ------
    InputError
        If a setting is wrong. A task that fails gives a warning, and a row with the reason.
    """
    words = shlex.split(overrides) if isinstance(overrides, str) else list(map(str, overrides))
    job = build_config(parse_command(words))
    if job.dry_run:
        store = existing_store(job)
        print(plan_in_words(make_plan(job.study, store)))  # Printing is all that it is asked for.
        return Results(StudyTables(job.study, store))
    tables = run_study(job)
    warn_of_failures(tables)
    return Results(tables)


def load_results(output: str | Path) -> Results:
    """Return the results of the latest command that wrote to an output folder."""
    return Results(open_study(output))


def open_study(output: str | Path) -> StudyTables:
    path = Path(output).expanduser()
    store = Store(path if path.is_file() else path / FILE_NAME, create=False)
    return StudyTables(store.latest_study(), store)


def run_study(
    job: RunConfig, watch: Watcher = lambda plan: nullcontext(lambda n: None)
) -> StudyTables:
    """RunConfig the tasks that the store lacks, then write the tables, figures and report."""
    prepare_output(job.output)
    store = Store(job.output / FILE_NAME)
    plan = make_plan(job.study, store)
    with watch(plan) as advance:
        execute(job.study, plan, job.real_data, store, job.backend, advance)
    del plan  # A large one would add to the peak of memory.
    tables = StudyTables(job.study, store)
    export(tables, job.output, job.backend.workers)
    return tables


def existing_store(job: RunConfig) -> Store:
    """Return the job's store without making one, or else an empty one in memory."""
    path = job.output / FILE_NAME
    return Store(path, create=False) if path.is_file() and path.stat().st_size else Store()


def plan_in_words(plan: Plan) -> str:
    stored = plan.n_tasks - plan.n_left
    return f"{plan.n_tasks} tasks: {stored} stored, {plan.n_left} left."


def warn_of_failures(tables: StudyTables) -> None:
    if len(failures := tables.failures):
        first = failures.iloc[0]
        warnings.warn(
            f"{len(failures)} task(s) failed, such as {first['selector']} on {first['dataset']}: "
            f"{first['message']} See the columns status and message of .runs.",
            SimbenchWarning,
            stacklevel=3,
        )
