"""Record what the analysis needs to know of a dataset, so that it never draws it again."""

from contextlib import suppress

import numpy as np

from simbench import measures
from simbench.data.dataset import Dataset
from simbench.errors import InputError
from simbench.preprocessing.steps import impute
from simbench.store.records import Description
from simbench.study import keys
from simbench.study.keys import content_hash
from simbench.study.tasks import DescriptionItem


def describe(dataset: Dataset, held_out: Dataset | None, item: DescriptionItem) -> Description:
    """Return the names, truth, class sizes and complexity of one replicate's training rows."""
    order = np.arange(dataset.X.shape[1])
    if dataset.truth is not None:
        order = np.argsort(dataset.feature_names)
    in_order = dataset.take_rows(order[:0]).take_columns(order)
    tested = held_out or dataset
    return Description(
        names=in_order.feature_names,
        roles=in_order.truth.roles if in_order.truth else (),
        stands_for=in_order.truth.stands_for if in_order.truth else (),
        places=np.argsort(order).tolist(),
        class_sizes=dataset.outcome.summarise(dataset.y),
        tested_sizes=tested.outcome.tested_sizes(tested.y, tested.units()),
        n_missing=int(np.isnan(dataset.X).sum()),
        checksum=content_hash(dataset),
        facts=_facts(dataset, item) if item.cell.purpose == "study" else {},
    )


def _facts(dataset: Dataset, item: DescriptionItem) -> dict[str, float]:
    facts = dataset.population.facts(dataset) if dataset.population else {}
    if not item.complexity or not dataset.outcome.has_classes:  # Complexity is that of classes.
        return facts
    X = impute(dataset.X, dataset.X[:0])[0]
    views = {"": X}
    if dataset.truth is not None and len(dataset.truth.relevant):
        views["_relevant"] = X[:, dataset.truth.relevant]
    seed = keys.complexity_seed(item.cell, item.replicate)
    for suffix, columns in views.items():
        with suppress(InputError):  # Undefined, as when noise leaves a class one row: left empty.
            values = measures.complexity(columns, dataset.y, item.complexity, random_state=seed)
            facts |= {f"{name}{suffix}": float(value) for name, value in values.items()}
    return facts
