"""The scores of single tasks: recovery, stability against the reference, and accuracy."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from simbench.analysis.store_reader import Features, FitBlock, StoreReader
from simbench.measures.fits import Fits
from simbench.measures.registry import measures_of
from simbench.study.model import Cell, EstimatorSpec

_json = json.JSONEncoder(ensure_ascii=False).encode


class ReferenceFit(NamedTuple):
    top: list[str]
    features: Features
    is_truth: bool


References = dict[tuple[int, int], ReferenceFit]


def reference_fits(reader: StoreReader, cell: Cell) -> References:
    """Return the selections on a cell's clean reference, by replicate and k."""
    reference, found = cell.reference_cell, {}
    if reference is None:
        return {}
    for fit_k, ks in reference.fits.items():
        for block in reader.blocks(reference, fit_k, reader.replicates(reference)):
            names, roles, _ = block.features
            truth = {name for name, role in zip(names, roles, strict=False) if role == "relevant"}
            for i, order in zip(block.ok, block.orders, strict=True):
                for k in ks:
                    top = [names[place] for place in order[:k].tolist()]
                    fit = ReferenceFit(top, block.features, set(top) == truth)
                    found[block.tasks[i].replicate, k] = fit
    return found


def score_tasks(
    reader: StoreReader, block: FitBlock, ks: tuple[int, ...], references: References
) -> Iterator[dict[str, Any]]:
    """Yield the columns of a block's rows, for each k in turn."""
    cell = block.tasks[0].cell
    keys = [task.key for task in block.tasks]
    accuracies = reader.store.accuracies(keys) if cell.classifier else {}
    common = {
        "task": keys,
        "seed": [task.seed for task in block.tasks],
        "replicate": [task.replicate for task in block.tasks],
        "resample": [task.resample for task in block.tasks],
        "status": [fit.status for fit in block.fits],
        "message": [fit.message for fit in block.fits],
        "seconds": np.array([fit.seconds for fit in block.fits], dtype=float),
    }
    functions = {measure.name: measure.load() for measure in measures_of("fits")}
    for k in ks:
        columns: dict[str, Any] = {**common, "k": [k] * len(keys)}
        if cell.classifier:
            columns |= _accuracy_columns(reader, block, cell.classifier, k, accuracies)
        if len(block.ok):
            fits = Fits(block.orders, k, *block.features[1:], block.n_by_lot, block.natural_subsets)
            scores = {name: v for name, f in functions.items() if (v := f(fits)) is not None}
            if cell.purpose == "study" and k in cell.ks:
                scores |= _selection_columns(block, k, references)
            columns |= {name: _spread(block, values) for name, values in scores.items()}
        yield columns


def _spread(block: FitBlock, values: Any) -> Any:
    """Put the values of the tasks that are ok into a column for all tasks."""
    if len(block.ok) == len(block.tasks):
        return values
    column = np.full(len(block.tasks), np.nan, dtype=object if isinstance(values, list) else float)
    column[block.ok] = values
    return column


def _accuracy_columns(
    reader: StoreReader,
    block: FitBlock,
    classifier: EstimatorSpec,
    k: int,
    stored: dict[tuple[str, str, int], float],
) -> dict[str, Any]:
    first = block.tasks[0].cell.source.outcome.metrics[0]
    names = [first, *(metric.column for metric in classifier.metrics)]
    columns: dict[str, list[Any]] = {name: [] for name in (*names, "status", "message")}
    for task, fit in zip(block.tasks, block.fits, strict=True):
        values = [stored.get((task.key, key, k)) for key in classifier.score_keys]
        error = reader.errors.get(task.key) if None in values and fit.status == "ok" else None
        for name, value in zip(names, values, strict=True):
            columns[name].append(np.nan if value is None else value)
        columns["status"].append("failed" if error else fit.status)
        columns["message"].append(error or fit.message)
    return columns


def _selection_columns(block: FitBlock, k: int, references: References) -> dict[str, Any]:
    names = block.features.names
    tops = [[names[place] for place in top] for top in block.orders[:, :k].tolist()]
    columns: dict[str, Any] = {"top_k": [_json(top) for top in tops]}
    if any(subset is not None for subset in block.natural_subsets):
        columns["natural_subset"] = [
            None
            if subset is None
            else _json([names[j] for j in order[np.isin(order, subset)].tolist()])
            for order, subset in zip(block.orders, block.natural_subsets, strict=True)
        ]
    if not references:
        return columns
    fits = [references.get((block.tasks[i].replicate, k)) for i in block.ok]
    universes: dict[int, int] = {}
    stabilities = np.full(len(fits), np.nan)
    for row, (top, fit) in enumerate(zip(tops, fits, strict=True)):
        if fit is not None:
            if id(fit.features) not in universes:
                universes[id(fit.features)] = len({*names, *fit.features.names})
            p, shared = universes[id(fit.features)], len(set(top).intersection(fit.top))
            # Nogueira's measure of two sets of k features out of p; undefined if k is p.
            stabilities[row] = (shared * p - k**2) / (k * (p - k)) if k < p else np.nan
    return columns | {
        "reference_top_k": [fit and _json(fit.top) for fit in fits],
        "reference_stability": stabilities,
        "reference_is_truth": np.array([fit.is_truth if fit else np.nan for fit in fits], float),
    }
