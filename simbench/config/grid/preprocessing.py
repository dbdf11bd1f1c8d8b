"""The preprocessing of a job, and whether it suits the data."""

from dataclasses import asdict
from itertools import product
from typing import Any

import numpy as np

from simbench.config.grid.axes import expand
from simbench.config.grid.fingerprint import Fingerprints
from simbench.config.grid.node_checks import build_or_explain, check_node
from simbench.config.grid.preview import DatasetPreview
from simbench.config.schema import from_section
from simbench.data.confounding import check_separable
from simbench.data.dataset import Dataset
from simbench.errors import InputError
from simbench.preprocessing.steps import Preprocessing
from simbench.study.model import Node, Setting
from simbench.study.nodes import as_setting, flatten, is_node
from simbench.study.preprocessed import preprocessed


def preprocessing_steps(
    section: dict[str, Any], scale: Any, fingerprints: Fingerprints
) -> tuple[list[Preprocessing], set[str]]:
    """Return each combination of the preprocessing settings and `data.scale`, and the axes."""
    if "scale" in section:
        raise InputError("There is no setting preprocess.scale. Did you mean 'data.scale'?")
    section = dict(section)
    own = _own_steps(section.pop("steps", None), fingerprints)
    scales, scale_axes = expand({"scale": scale}, "data")
    points, axes = expand(section, "preprocess", Preprocessing)
    steps = []
    for scaling, point, nodes in product(scales, points, own):
        from_section(Preprocessing, scaling, "data.")
        steps.append(from_section(Preprocessing, point | scaling | {"steps": nodes}, "preprocess."))
    if any(step.log_floor is not None for step in steps) and not any(step.log for step in steps):
        raise InputError("preprocess.log_floor has no effect alone. Add preprocess.log=true.")
    return steps, axes | scale_axes


def _own_steps(listed: Any, fingerprints: Fingerprints) -> list[tuple[Node, ...]]:
    """Return each level of `preprocess.steps`. A list of lists is an axis, as is a step's list."""
    listed = listed if isinstance(listed, list) else [] if listed is None else [listed]
    if listed and all(isinstance(level, list) for level in listed):
        return [nodes for level in listed for nodes in _own_steps(level, fingerprints)]
    choices = []
    for place, node in enumerate(listed):
        where = f"preprocess.steps.{place}"
        if not is_node(node):
            raise InputError(f"{where} is {node!r}. Write a step as {{_target_: module.Class}}.")
        points = [check_node(point, where) for point in expand(node, where).points]
        if not all(hasattr(build_or_explain(point, where), "fit_transform") for point in points):
            raise InputError(f"{where} has no fit_transform. Give a scikit-learn transformer.")
        choices.append([point | {"_version_": fingerprints.of(point)} for point in points])
    return list(product(*choices))


def preprocessing_settings(steps: Preprocessing) -> dict[str, Setting]:
    """Return the table cells of the preprocessing."""
    own = (
        f"{as_setting(node)}({', '.join(f'{name}={value}' for name, value in flatten(node))})"
        for node in steps.steps
    )
    return asdict(steps) | {"steps": ", ".join(own).replace("()", "") or "none"}


def try_preprocessing(dataset: Dataset, name: str, steps: Preprocessing, k: int) -> None:
    """Apply the steps to a whole dataset, so that what cannot work is refused before any fit."""
    train = dataset.training_rows()
    if steps.adjust:
        check_separable(train, name)
    try:
        n_left = preprocessed(
            steps, train, train.take_rows(np.arange(1)), np.random.default_rng(0)
        )[0].X.shape[1]
    except Exception as error:
        reason = error if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
        raise InputError(f"The preprocessing fails on {name}. {reason}") from None
    if n_left < k:
        raise InputError(
            f"k is {k}, but only {n_left} features of {name} pass the preprocessing. Lower k, or "
            "the filters."
        )


def idle_log(preview: DatasetPreview, preprocessing: Preprocessing) -> tuple[str, ...]:
    """Say so if the logarithm would change next to nothing, as with proportions or percentages."""
    if preprocessing.normalizes_to_logs or not (preprocessing.log and preview.positive_values):
        return ()
    least, median, greatest = preview.positive_values
    floor = preprocessing.log_floor
    if floor is None and (greatest <= 1 or median < 0.1):
        problem = (
            f"preprocess.log takes log2(1 + x), which hardly changes values such as {median:.2g}"
        )
    elif floor is not None and floor >= greatest:
        problem = f"preprocess.log_floor is {floor:g}, which is above nearly every value"
    else:
        return ()
    cure = f"For a true logarithm, set preprocess.log_floor={least / 2:.1g}."
    return (f"{preview.source.name}: {problem}. {cure}",)
