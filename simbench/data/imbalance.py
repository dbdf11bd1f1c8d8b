"""Give a generator of classes the argument `imbalance_ratio`, which leaves `n_samples` alone."""

import inspect
import math
from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from simbench.arrays import Floats
from simbench.data.class_ratio import apportion, check_class_sizes
from simbench.data.dataset import Dataset, training_mask
from simbench.errors import InputError
from simbench.parameters import check_arguments
from simbench.seeds import stream

ImbalanceRatio = Annotated[float, Field(ge=1)] | None
Generator = Callable[..., Dataset]

NAME = "imbalance_ratio"
#: The other arguments that set the class sizes, each with the value at which it does not.
RIVALS = {"class_ratio": "null", "imbalanced": "false"}


def class_weights(ratio: float, n_classes: int) -> Floats:
    """Return weights that fall by equal factors, from `ratio` for the first class to 1."""
    return np.geomspace(ratio, 1, n_classes)


def takes_imbalance_ratio(generator: Generator) -> Generator:
    """Add the keyword `imbalance_ratio` to a generator: its largest class over its smallest.

    A generator with a `class_ratio` is given that, and so keeps what theory says of its data. Any
    other draws a larger sample, whose classes are then thinned at random.
    """
    signature = inspect.signature(generator)

    @wraps(generator)
    def generate(*args: Any, imbalance_ratio: float | None = None, **kwargs: Any) -> Dataset:
        """Call the generator; `wraps` gives this function its docstring."""
        if imbalance_ratio is None:
            return generator(*args, **kwargs)
        ratio = check_arguments(generate, {NAME: imbalance_ratio})[NAME]
        bound = signature.bind(*args, **check_arguments(generator, kwargs))
        bound.apply_defaults()
        arguments = dict(bound.arguments)
        for name, neutral in RIVALS.items():
            if arguments.get(name):
                raise InputError(
                    f"{NAME} and {name} both set the sizes of the classes. Keep one: set "
                    f"data.{name}={neutral}, or data.{NAME}=null."
                )
        if "class_ratio" not in arguments:
            return _thinned(generator, arguments, ratio)
        weights = class_weights(ratio, arguments["n_classes"]).tolist()
        return generator(**arguments | {"class_ratio": weights})

    added = inspect.Parameter(
        NAME, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=ImbalanceRatio
    )
    parameters = [*signature.parameters.values(), added]
    generate.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    generate.__annotations__ = generator.__annotations__ | {NAME: ImbalanceRatio}
    return generate


def _thinned(generator: Generator, arguments: dict[str, Any], ratio: float) -> Dataset:
    """Draw until every class has the training rows that it needs, and drop the others."""
    dataset = generator(**arguments)
    if not dataset.outcome.has_classes:
        raise InputError(
            f"{NAME} needs classes, but the data has {dataset.outcome.in_words}. Leave it out, or "
            "set data.outcome=classes."
        )
    classes, sizes = np.unique(dataset.y[training_mask(dataset)], return_counts=True)
    n_rows = n_asked = int(sizes.sum())
    wanted = apportion(n_rows, class_weights(ratio, len(classes)))
    check_class_sizes(wanted)
    while (shortfall := (wanted / np.maximum(sizes, 1)).max()) > 1:
        n_asked = math.ceil(n_asked * shortfall) + len(classes)
        try:
            dataset = generator(**arguments | {"n_samples": n_asked})
        except InputError as error:
            raise InputError(
                f"With {NAME}={ratio:g}, the {n_rows} rows are picked from about {n_asked}. {error}"
            ) from None
        sizes = (dataset.y[training_mask(dataset), None] == classes).sum(axis=0)

    rng = stream(arguments["random_state"], NAME, arguments.get("draw", 0))
    queue = rng.permutation(np.flatnonzero(training_mask(dataset)))
    kept = np.ones(len(dataset.y), dtype=bool)
    for label, size in zip(classes, wanted, strict=True):
        kept[queue[dataset.y[queue] == label][size:]] = False
    # The Bayes error that the generator knows is that of its own class sizes.
    return replace(dataset.take_rows(np.flatnonzero(kept)), population=None)


def check_against_perturbations(generator: dict[str, Any], changes: dict[str, Any]) -> None:
    """Refuse a perturbation that would undo a generator's `imbalance_ratio`."""
    if generator.get(NAME) is not None and changes.get("imbalance") is not None:
        raise InputError(
            f"data.{NAME} and perturb.imbalance both set the sizes of the classes. Leave one out; "
            "only the first keeps n_samples."
        )
