"""Run a configured study, or open one that was run."""

import warnings
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from simbench.analysis.caveats import file_caveats, version_caveats
from simbench.analysis.results import Results, tables_of
from simbench.analysis.study_tables import StudyTables
from simbench.config.build import RunConfig, build_config
from simbench.config.command import parse_command, split_line
from simbench.errors import SimbenchWarning
from simbench.execution.execute import execute
from simbench.execution.plan import Plan, make_plan
from simbench.execution.work import WorkerContext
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
    from simbench.report.render.export import write_report

    words = split_line(overrides) if isinstance(overrides, str) else list(map(str, overrides))
    config = build_config(parse_command(words))
    results = run_config(config)
    if not config.dry_run:
        report = write_report(results, config.n_processes)
        tables = tables_of(results)
        grave = [
            *version_caveats(tables),
            *file_caveats(tables),
            *(c for s in report.sections for c in s.caveats),
        ]
        grave = report.caveats if report.faults else grave
        if grave:
            warnings.warn(" ".join(grave), SimbenchWarning, stacklevel=2)
        warn_of_failures(tables)
    return results


def load_results(output: str | Path) -> Results:
    """Return the results of the latest command that wrote to an output folder."""
    path = Path(output).expanduser()
    store = Store(path if path.is_file() else path / FILE_NAME, create=False)
    return Results(StudyTables(store.latest_study(), store))


def run_config(
    config: RunConfig,
    watch: Watcher = lambda plan: nullcontext(lambda n_items: None),
    store: Store | None = None,
) -> Results:
    """Run the tasks that the store lacks. The command, `run` and `assess` all come through here.

    `watch` is given the plan, and yields the function that is told of progress.
    """
    study, store = config.study, store or _open_store(config)
    plan = make_plan(study, store)
    if config.dry_run:
        print(plan_in_words(plan))  # Printing is all that it is asked for.
    else:
        libraries = tuple({name for names in study.libraries.values() for name in names})
        context = WorkerContext(
            config.real_data, study.plugin_dirs, config.timeout, config.snapshot, libraries
        )
        with watch(plan) as advance:
            execute(study, plan, store, config.backend, context, advance)
    return Results(StudyTables(study, store))


def _open_store(config: RunConfig) -> Store:
    if config.output is None:
        return Store()
    path = config.output / FILE_NAME
    if config.dry_run:  # It leaves no file behind.
        return Store(path, create=False) if path.is_file() and path.stat().st_size else Store()
    prepare_output(config.output)
    return Store(path)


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
