"""Check a command's jobs, and merge them into one study."""

import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from simbench.analysis.columns import difficulty_columns
from simbench.config.command import Command
from simbench.config.compose import HydraJob, compose_jobs, to_yaml
from simbench.config.extensions import (
    check_against_summary,
    own_summary,
    report_sections,
    stability_measures,
)
from simbench.config.grid import limits
from simbench.config.grid.fingerprint import Fingerprints
from simbench.config.grid.job_grid import JobGrid
from simbench.config.grid.sources import ALWAYS_SHOWN, Sources
from simbench.config.schema import Settings, as_list, read_settings
from simbench.errors import InputError, suggest
from simbench.execution.backends import Backend
from simbench.execution.backends.dask import DaskCluster
from simbench.execution.backends.local import LocalWorkers
from simbench.resampling import SCHEMES
from simbench.study.design import Design
from simbench.study.drawing import RealData
from simbench.study.model import Cell, Study
from simbench.study.nodes import is_ours, nodes_within
from simbench.study.plugins import plugins_importable
from simbench.study.snapshot import Snapshot
from simbench.study.versions import package_versions

SAME_IN_ALL_JOBS = (
    "workers",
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


def build_config(command: Command) -> RunConfig:
    """Check every key and value of a command, and return what it asks for."""
    jobs = compose_jobs(command)
    settings = [read_settings(job.config) for job in jobs]
    for key in SAME_IN_ALL_JOBS:
        if any(job.config[key] != jobs[0].config[key] for job in jobs):
            raise InputError(f"{key} differs between jobs, but a sweep is one run. Give one value.")
    first = settings[0]
    choice = first.backend

    def union(key: str) -> list[Any]:
        return as_list([entry for each in settings for entry in getattr(each, key)])

    plugin_dirs = _plugin_dirs(command, jobs)
    fingerprints = Fingerprints()
    sources = Sources(fingerprints)
    with plugins_importable(plugin_dirs):
        grids = [
            JobGrid(job, each, sources, fingerprints)
            for job, each in zip(jobs, settings, strict=True)
        ]
        limits.check_task_count(sum(grid.least_tasks for grid in grids))
        cells = _merge([cell for grid in grids for cell in grid.cells()])
        columns = {name for cell in cells for name in cell.settings}
        stability, own_measures = stability_measures(union("stability"), columns, fingerprints)
        sections = report_sections(union("sections"), fingerprints)
        summary = own_summary([each.summary for each in settings], fingerprints)
        versions = package_versions({n for names in fingerprints.libraries.values() for n in names})
    cells = _keep_axes(cells, {axis for grid in grids for axis in grid.axes})
    _check_resampling_keys(jobs[0], cells)

    name = "+".join(as_list([job.choices["experiment"] for job in jobs]))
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
        config=to_yaml(jobs),
        versions=versions,
        own_measures=own_measures,
        sections=sections,
        summary=summary,
        error_rate=first.signature.error_rate,
        min_frequency=first.signature.min_frequency,
        libraries=fingerprints.libraries,
    )
    study = _with_known_plot_axes(study, jobs[0].typed)
    check_against_summary(study)
    workers = limits.most_workers(study) if first.workers == "auto" else first.workers
    limits.check_study(study, workers if choice.address is None else 1)
    backends: dict[str, Backend] = {
        "local": LocalWorkers(workers),
        "dask": DaskCluster(workers, choice.address),
    }
    return RunConfig(
        study,
        sources.real_data,
        backends[choice.name],
        _output(first, name),
        first.timeout,
        first.dry_run,
        workers,
        fingerprints.snapshot,
    )


def _merge(cells: list[Cell]) -> list[Cell]:
    """Make one cell of those that differ only in k or in the number of replicates."""
    merged: dict[Any, Cell] = {}
    for cell in cells:
        others = [each and each.key for each in (cell.classifier, cell.reference)]
        key = cell.key, cell.source.name, cell.resampling, *others
        if twin := merged.get(key):
            cell = replace(
                twin,
                ks=tuple(sorted({*twin.ks, *cell.ks})),
                curve_ks=tuple(sorted({*twin.curve_ks, *cell.curve_ks})),
                replicates=max(twin.replicates, cell.replicates),
            )
        merged[key] = cell
    return list(merged.values())


def _keep_axes(cells: list[Cell], listed: set[str]) -> list[Cell]:
    """Drop the settings that are neither listed nor varied, since each becomes a column."""
    seen = defaultdict(set)
    for cell in cells:
        for name, value in cell.settings.items():
            seen[name].add(value)
    kept = {name for name, values in seen.items() if len(values) > 1} | listed
    kept |= {*ALWAYS_SHOWN, "scale"}
    return [
        replace(cell, settings={name: v for name, v in cell.settings.items() if name in kept})
        for cell in cells
    ]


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
    folders = [*command.config_dirs, Path.cwd(), *(each.parent for each in command.config_dirs)]
    return tuple(dict.fromkeys(map(str, folders)))


def _output(settings: Settings, experiment: str) -> Path:
    if settings.output is not None:
        if not settings.output.strip():
            raise InputError("output is empty. Name a folder, or leave the setting out.")
        return Path(settings.output).expanduser()
    if isinstance(path := settings.data.get("path"), str):
        experiment += "_" + re.sub(r"(\.\w+)?(\.gz)?$", "", Path(path).name, count=1)
    return Path("outputs", experiment)
