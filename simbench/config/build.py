"""Check a command's jobs, and merge them into one study."""

from dataclasses import dataclass, field, replace
from importlib.util import decode_source
from pathlib import Path
from typing import Any

from simbench.analysis.columns import difficulty_columns
from simbench.config.command import Command
from simbench.config.compose import Composer, HydraJob, output_folder, saved_config, study_name
from simbench.config.extensions import (
    check_against_summary,
    own_summary,
    report_sections,
    stability_measures,
)
from simbench.config.grid.job_grid import JobGrid
from simbench.config.grid.sources import Sources, StoredFiles
from simbench.config.grid.union import keep_axes, merge_cells
from simbench.config.groups import plain_errors
from simbench.config.objective import objective_of, tuning_of
from simbench.config.resources import check_task_count, choose_backend
from simbench.config.schema import as_list, read_settings
from simbench.errors import InputError, suggest
from simbench.execution.backends import Backend
from simbench.execution.work import WorkerContext
from simbench.plugins import plugins_importable
from simbench.plugins.fingerprint import Fingerprints
from simbench.plugins.snapshot import Snapshot
from simbench.plugins.versions import package_versions
from simbench.resampling import SCHEMES
from simbench.study.design import Design
from simbench.study.drawing import RealData
from simbench.study.model import Cell, Study
from simbench.study.nodes import is_ours, nodes_within

SAME_IN_ALL_JOBS = (
    "workers",
    "pdb",
    "report",
    "objective",
    "tune",
    "timeout",
    "dry_run",
    "backend",
    "output",
    "metrics",
    "positive_class",
    "signature",
    "intervals",
)


@dataclass(frozen=True)
class RunConfig:
    """A checked study, the real data that it needs, and where and how to run it."""

    study: Study
    real_data: RealData
    backend: Backend
    #: None keeps the results in memory.
    output: Path | None = None
    timeout: float | None = None
    dry_run: bool = False
    #: This machine's share of the work, such as drawing figures.
    n_processes: int = 1
    snapshot: Snapshot = field(default_factory=Snapshot)
    #: False writes the tables alone.
    report: bool = True
    pdb: bool = False
    objective: tuple[str, ...] = ()

    @property
    def context(self) -> WorkerContext:
        study = self.study
        libraries = tuple({name for names in study.libraries.values() for name in names})
        return WorkerContext(
            self.real_data, study.plugin_dirs, self.timeout, self.snapshot, libraries, pdb=self.pdb
        )


def build_config(command: Command | Composer, stored_files: StoredFiles | None = None) -> RunConfig:
    """Check every key and value of a command, and return what it asks for.

    `stored_files` stands in for data files that are gone.
    """
    composer = command if isinstance(command, Composer) else Composer(command)
    command, jobs = composer.command, composer.jobs()
    settings = [read_settings(job.config) for job in jobs]
    for key in SAME_IN_ALL_JOBS:
        # The jobs of merged studies ran apart, and the first one has the say.
        if not command.primaries[0].is_saved and any(
            job.config[key] != jobs[0].config[key] for job in jobs
        ):
            raise InputError(f"{key} differs between jobs, but a sweep is one run. Give one value.")
    first = settings[0]

    def union(key: str) -> list[Any]:
        return as_list([entry for each in settings for entry in getattr(each, key)])

    plugin_dirs = _plugin_dirs(command, jobs)
    fingerprints = Fingerprints()
    sources = Sources(fingerprints, stored_files or {})
    with plugins_importable(plugin_dirs):
        grids = [
            JobGrid(job, each, sources, fingerprints)
            for job, each in zip(jobs, settings, strict=True)
        ]
        check_task_count(sum(grid.least_tasks for grid in grids))
        cells_by_job = [list(grid.cells()) for grid in grids]
        cells = merge_cells([cell for own in cells_by_job for cell in own])
        columns = {name for cell in cells for name in cell.settings}
        stability, own_measures = stability_measures(union("stability"), columns, fingerprints)
        sections = report_sections(union("sections"), fingerprints)
        summary = own_summary([each.summary for each in settings], fingerprints)
        versions = package_versions({n for names in fingerprints.libraries.values() for n in names})
    cells = keep_axes(cells, {axis for grid in grids for axis in grid.axes})
    _check_resampling_keys(jobs[0], cells)

    name = study_name(jobs)
    # An experiment's title speaks of its own data.
    is_renamed = ("data" in jobs[0].typed or "+" in name) and "title" not in jobs[0].typed
    study = Study(
        name,
        tuple(cells),
        stability=stability,
        complexity=tuple(union("complexity")),
        title="" if is_renamed else first.title or "",
        question="" if is_renamed and "question" not in jobs[0].typed else first.question or "",
        intervals=first.intervals,
        x_axes=tuple(axis for axis in union("x_axis") if axis != "auto"),
        heatmap_axes=() if first.heatmap == "auto" else tuple(first.heatmap),
        plugin_dirs=plugin_dirs if fingerprints.snapshot.sources else (),
        command=command.text,
        config=saved_config(jobs, command),
        versions=versions,
        own_measures=own_measures,
        sections=sections,
        summary=summary,
        error_rate=first.signature.error_rate,
        min_frequency=first.signature.min_frequency,
        libraries=fingerprints.libraries,
        plugin_source={
            path: decode_source(each.content)
            for path, each in fingerprints.snapshot.sources.items()
        },
    )
    study = _with_known_plot_axes(study, jobs[0].typed)
    check_against_summary(study)
    objective = objective_of(
        first.objective, study, is_needed=bool(first.tune.replicates) or jobs[0].hydra.has_sweeper
    )
    if first.tune.replicates:
        study = replace(study, tuning=tuning_of(study, objective, first.tune.replicates))
    with plain_errors():
        folder = jobs[0].hydra.folder(jobs[0].config | jobs[0].helpers)
    output = output_folder(jobs, first.output)
    backend, n_processes = choose_backend(
        first, study, jobs, cells_by_job, folder or output / "jobs"
    )
    return RunConfig(
        study,
        sources.real_data,
        backend,
        output,
        first.timeout,
        first.dry_run,
        n_processes,
        fingerprints.snapshot,
        first.report,
        first.pdb,
        objective,
    )


def _check_resampling_keys(job: HydraJob, cells: list[Cell]) -> None:
    """Refuse a typed setting that no chosen scheme reads."""
    chosen = {cell.resampling.method for cell in cells}
    for name in ("fraction", "repeats", "n"):
        readers = [method for method, scheme in SCHEMES.items() if name in scheme.reads]
        if f"resampling.{name}" in job.typed and chosen.isdisjoint(readers):
            raise InputError(
                f"resampling.{name} has no effect with resampling={', '.join(sorted(chosen))}. "
                f"Add resampling={readers[0]}."
            )


def _with_known_plot_axes(study: Study, typed: frozenset[str]) -> Study:
    """Refuse an axis that does not vary, unless the experiment named it and the user fixed it."""
    design = Design(study)
    factors = [*design.factors, *design.varied_selector_axes]

    def known(key: str, axes: tuple[str, ...], choices: list[str]) -> tuple[str, ...]:
        for axis in axes:
            if axis not in choices and key in typed:
                raise InputError(
                    f"{key} names {axis}, but only an axis with several levels can be plotted, or "
                    f"on x_axis a measure listed under complexity. {suggest(axis, choices)}"
                )
        return tuple(dict.fromkeys(axis for axis in axes if axis in choices))

    return replace(
        study,
        x_axes=known("x_axis", study.x_axes, [*factors, *difficulty_columns(study)]),
        heatmap_axes=known("heatmap", study.heatmap_axes, factors),
    )


def _plugin_dirs(command: Command, jobs: list[HydraJob]) -> tuple[str, ...]:
    if all(is_ours(str(node["_target_"])) for job in jobs for node in nodes_within(job.config)):
        return ()
    folders = [
        *command.config_dirs,
        Path.cwd(),
        *(each.parent for each in command.config_dirs),
        *command.plugin_dirs,
    ]
    return tuple(dict.fromkeys(map(str, folders)))
