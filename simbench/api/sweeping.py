"""Let one of Hydra's sweepers, such as Optuna's, choose the jobs of a study."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from hydra._internal.callbacks import Callbacks
from hydra.core.plugins import Plugins
from hydra.core.utils import JobReturn, JobStatus
from hydra.types import HydraContext
from omegaconf import OmegaConf

from simbench.analysis.results import Results, tables_of
from simbench.analysis.study_tables import StudyTables
from simbench.api.tuning import mean_objective
from simbench.config.build import RunConfig, build_config
from simbench.config.compose import Composer
from simbench.config.groups import plain_errors
from simbench.config.objective import LOWER_IS_BETTER
from simbench.config.overrides import first_value, is_sweep
from simbench.errors import InputError

Overrides = Sequence[str]


def search(composer: Composer, run: Callable[[RunConfig], Results]) -> RunConfig:
    """Run the sweeper's trials, and return the one study that holds them all."""
    words = composer.hydra.with_params(composer.command.overrides)
    space = [word.lstrip("+") for word in words if is_sweep(word)]
    if not space:
        raise InputError(
            "The sweeper has nothing to choose from. Give it a range, as in "
            "'selectors.rfecv.C=tag(log,interval(0.01,10))'."
        )
    trials = _Trials(composer, [word for word in words if not is_sweep(word)], run)
    first = trials.config_of([[first_value(word) for word in space]])
    if first.study.tuning is not None:
        raise InputError("tune.replicates and a sweeper both choose settings. Use one of them.")
    if first.dry_run:
        print("A sweeper chooses its trials as it goes. These are the tasks of one.")
        return first
    trials.fixed.append(f"output={first.output}")  # Its name may hold the time.

    master = composer.hydra.beside({})
    settings = master.hydra.sweeper
    master.hydra.sweep.dir = str(first.output).replace("${", "\\${")
    settings.params = None
    if "direction" in settings and not composer.sets("direction"):
        directions = ["minimize" if n in LOWER_IS_BETTER else "maximize" for n in first.objective]
        settings.direction = directions if len(directions) > 1 else directions[0]
    if "max_failure_rate" in settings and not composer.sets("max_failure_rate"):
        settings.max_failure_rate = 1.0  # A failed trial costs only itself.
    if OmegaConf.select(settings, "sampler.seed", default=0) is None:
        settings.sampler.seed = first.study.cells[0].seed
    context = HydraContext(None, Callbacks(master))  # type: ignore[arg-type]
    with plain_errors():
        sweeper: Any = Plugins.instance().instantiate_sweeper(
            hydra_context=context, task_function=lambda config: None, config=master
        )
        # A batch of trials is one plan, which then runs under the launcher like any other.
        getattr(sweeper, "sweeper", sweeper).launcher = trials
        try:
            sweeper.sweep(space)
        except ValueError as error:
            if isinstance(error, InputError) or not trials.done or trials.has_value:
                raise  # Else every trial failed, which the report will show.
    return trials.config_of(trials.done)


class _Trials:
    """Takes the place of the sweeper's launcher."""

    def __init__(
        self, composer: Composer, fixed: list[str], run: Callable[[RunConfig], Results]
    ) -> None:
        self._composer, self.fixed, self._run = composer, fixed, run
        self.done: list[Overrides] = []
        self.has_value = False

    def config_of(self, trials: Sequence[Overrides]) -> RunConfig:
        return build_config(self._composer.of_trials(self.fixed, trials))

    def launch(self, batch: Sequence[Overrides], initial_job_idx: int) -> list[JobReturn]:
        store = tables_of(self._run(config := self.config_of(batch))).store
        self.done += batch
        studies = (
            self.config_of([trial]).study if len(batch) > 1 else config.study for trial in batch
        )
        return [
            self._returned(StudyTables(study, store), config.objective, trial)
            for study, trial in zip(studies, batch, strict=True)
        ]

    def _returned(
        self, tables: StudyTables, objective: tuple[str, ...], trial: Overrides
    ) -> JobReturn:
        rows = (
            tables.main[~tables.main["is_control"]]
            if tables.study.summary is None
            else tables.summary
        )
        values = [mean_objective(rows, name) for name in objective]
        returned = JobReturn(overrides=trial, status=JobStatus.COMPLETED)
        if not np.isnan(values).any():
            returned.return_value, self.has_value = values if len(values) > 1 else values[0], True
        elif len(tables.failures):
            returned.status = JobStatus.FAILED
            returned.return_value = InputError(
                f"A fit failed: {tables.failures['message'].iloc[0]}"
            )
        else:
            raise InputError(
                f"This study gives no value of {', '.join(objective)}. Choose a column that its "
                "summary has as the objective; stability needs resampling."
            )
        return returned
