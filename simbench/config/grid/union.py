"""Make one grid of the cells of several jobs, or of several stored studies."""

import inspect
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from simbench.config.grid.cells import preprocessing_settings, scheme_settings
from simbench.config.grid.job_grid import data_column
from simbench.config.grid.node_checks import SET_BY_RUNNER
from simbench.data.perturb import perturb
from simbench.data.traits import traits_of
from simbench.study.model import Cell, Node, Setting
from simbench.study.nodes import flatten, shipped_target


def merge_cells(cells: Iterable[Cell]) -> list[Cell]:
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


def keep_columns(cells: list[Cell], listed: set[str]) -> list[Cell]:
    """Return the cells with only the settings that get a column: listed, varied or always shown."""
    seen = defaultdict(set)
    for cell in cells:
        for name, value in cell.settings.items():
            seen[name].add(value)
    kept = {name for name, values in seen.items() if len(values) > 1} | listed
    kept.add("scale")
    for cell in cells:
        generator = cell.source.generator and shipped_target(cell.source.generator)
        kept.update(traits_of(generator).always_shown)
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
    completed = []
    for cell in cells:
        settings = _all_settings(cell, changes, given[cell.selector.name]) | cell.settings
        completed.append(replace(cell, settings=settings))
    return _numbered_if_alike(keep_columns(completed, listed))


def _all_settings(cell: Cell, changes: set[str], unknown: dict[str, Setting]) -> dict[str, Setting]:
    """Return all settings of a stored cell, also those that had no column in its study.

    `changes` are the perturbations of any merged study. No plug-in is imported, so `unknown` stands
    for its defaults.
    """
    source, model = cell.source, cell.classifier
    perturbed = {
        name: value for name, value in _defaults(perturb).items() if name in changes
    } | source.perturb
    data = dict(flatten(_with_defaults(source.generator or {}) | perturbed))
    return {
        "problem": source.problem,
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
    """Return the default of each parameter that a config can set."""
    parameters = inspect.signature(target).parameters.values()
    return {
        p.name: p.default
        for p in parameters
        if p.default is not p.empty and p.name not in SET_BY_RUNNER
    }


def _with_defaults(node: Node) -> Node:
    """Return one of our nodes with its default arguments written out, and a plug-in's as it is."""
    if not node or (target := shipped_target(node)) is None:
        return node
    whole = _defaults(target) | node
    unused = traits_of(target).unused_arguments(whole)
    return {name: value for name, value in whole.items() if name not in unused}


def _numbered_if_alike(cells: list[Cell]) -> list[Cell]:
    """Add a column that numbers the cells which no setting tells apart.

    That is `SELECTOR.version` after an edit to a plug-in selector, and `variant` after one to the
    data or the classifier.
    """
    selector_keys: dict[Any, list[str]] = defaultdict(list)
    for cell in cells:
        selector_keys[_place(cell)].append(cell.selector.key)
    edited = {name for (name, _), keys in selector_keys.items() if len(set(keys)) > 1}
    has_other_data = any(len(set(keys)) < len(keys) for keys in selector_keys.values())

    seen: dict[Any, list[Any]] = defaultdict(list)

    def number(among: Any, identity: Any) -> int:
        if identity not in seen[among]:
            seen[among].append(identity)
        return seen[among].index(identity) + 1

    numbered = []
    for cell in cells:
        name, settings = cell.selector.name, dict(cell.settings)
        if has_other_data:
            data = cell.source.key, cell.reference, cell.classifier and cell.classifier.key
            settings["variant"] = number(_place(cell), data)
        if name in edited:
            settings[f"{name}.version"] = number(name, cell.selector.version)
        numbered.append(replace(cell, settings=settings))
    return numbered


def _place(cell: Cell) -> tuple[str, frozenset[tuple[str, Setting]]]:
    """Return all that the tables show of a cell's place in the grid."""
    return cell.selector.name, frozenset(cell.settings.items())
