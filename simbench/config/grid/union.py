"""Make one grid of the cells of several jobs, or of several stored studies."""

import inspect
from collections import defaultdict
from dataclasses import replace
from typing import Any

from simbench.config.grid.cells import preprocessing_settings, scheme_settings
from simbench.config.grid.job_grid import data_column
from simbench.config.grid.node_checks import SET_BY_RUNNER
from simbench.config.grid.sources import ALWAYS_SHOWN
from simbench.data.perturb import perturb
from simbench.data.traits import traits_of
from simbench.study.model import Cell, Node, Setting
from simbench.study.nodes import flatten, shipped_target


def merge_cells(cells: list[Cell]) -> list[Cell]:
    """Make one cell of those that differ only in k, their metrics or their replicates."""
    merged: dict[Any, Cell] = {}
    for cell in cells:
        others = [each and each.key for each in (cell.classifier, cell.reference)]
        key = cell.key, cell.source.name, cell.resampling, *others
        if twin := merged.get(key):
            classifier = twin.classifier
            if classifier and cell.classifier:
                metrics = {m.column: m for m in (*cell.classifier.metrics, *classifier.metrics)}
                classifier = replace(classifier, metrics=tuple(metrics.values()))
            cell = replace(
                twin,
                ks=tuple(sorted({*twin.ks, *cell.ks})),
                curve_ks=tuple(sorted({*twin.curve_ks, *cell.curve_ks})),
                classifier=classifier,
            ).with_replicates([*twin.numbers, *cell.numbers])
        merged[key] = cell
    return list(merged.values())


def keep_axes(cells: list[Cell], listed: set[str]) -> list[Cell]:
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


def unite_stored(cells: list[Cell]) -> list[Cell]:
    """Return one grid, in which the settings that differ between the studies have become axes."""
    listed = {name for cell in cells for name in cell.settings}
    cells = merge_cells(cells)
    changes = {name for cell in cells for name in cell.source.perturb}
    # An argument that a plug-in was given in one study has its unknown default in the others.
    given: dict[str, dict[str, Setting]] = defaultdict(dict)
    for cell in cells:
        given[cell.selector.name] |= dict.fromkeys(
            dict(flatten(cell.selector.node, f"{cell.selector.name}.")), "default"
        )
    cells = [
        replace(
            cell, settings=_all_settings(cell, changes, given[cell.selector.name]) | cell.settings
        )
        for cell in cells
    ]
    return _told_apart(keep_axes(cells, listed))


def _all_settings(cell: Cell, changes: set[str], unknown: dict[str, Setting]) -> dict[str, Setting]:
    """Work out what a stored cell no longer lists. No plug-in is imported for it."""
    source, model = cell.source, cell.classifier
    perturbed = {
        name: value for name, value in _defaults(perturb).items() if name in changes
    } | source.perturb
    data = dict(flatten(_with_defaults(source.generator or {}) | perturbed))
    problem = source.name.partition("(")[0]
    if source.generator and source.table is None:
        problem = source.generator["_target_"].rpartition(".")[2].removeprefix("make_")
    return {
        "problem": problem,
        **{data_column(name): value for name, value in data.items()},
        **preprocessing_settings(cell.preprocessing),
        **scheme_settings(cell.resampling),
        "root_seed": cell.seed,
        **({"classifier": model.name} if model else {}),
        **dict(flatten(_with_defaults(model.node) if model else {}, "classifier.")),
        **unknown,
        **dict(flatten(_with_defaults(cell.selector.node), f"{cell.selector.name}.")),
    }


def _defaults(target: Any) -> dict[str, Any]:
    parameters = inspect.signature(target).parameters.values()
    return {
        p.name: p.default
        for p in parameters
        if p.default is not p.empty and p.name not in SET_BY_RUNNER
    }


def _with_defaults(node: Node) -> Node:
    if not node or (target := shipped_target(node)) is None:
        return node
    whole = _defaults(target) | node
    void = traits_of(target).void_arguments(whole)
    return {name: value for name, value in whole.items() if name not in void}


def _told_apart(cells: list[Cell]) -> list[Cell]:
    """Number the cells that no setting parts, as after an edit to a plug-in or a data file."""
    rivals: dict[Any, list[Cell]] = defaultdict(list)
    for cell in cells:
        rivals[cell.selector.name, frozenset(cell.settings.items())].append(cell)
    alike = [group for group in rivals.values() if len(group) > 1]
    edited = {g[0].selector.name for g in alike if len({c.selector.key for c in g}) > 1}
    has_other_data = any(len({c.selector.key for c in group}) < len(group) for group in alike)

    seen: dict[Any, list[Any]] = defaultdict(list)

    def version(of: Any, identity: Any) -> int:
        seen[of] += [] if identity in seen[of] else [identity]
        return seen[of].index(identity) + 1

    told = []
    for cell in cells:
        name, own = cell.selector.name, dict(cell.settings)
        if has_other_data:
            rest = cell.source.key, cell.reference, cell.classifier and cell.classifier.key
            own["variant"] = version((name, frozenset(cell.settings.items())), rest)
        if name in edited:
            own[f"{name}.version"] = version(name, cell.selector.version)
        told.append(replace(cell, settings=own))
    return told
