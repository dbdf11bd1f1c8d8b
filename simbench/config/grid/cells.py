"""Put a dataset, a selector and a way of sampling together, if they fit each other."""

import math
import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from simbench.config.grid.axes import expand
from simbench.config.grid.preprocessing import (
    idle_log,
)
from simbench.config.grid.preview import DatasetPreview
from simbench.config.schema import Shuffles, as_list, from_section
from simbench.errors import InputError, SimbenchWarning
from simbench.preprocessing.steps import Preprocessing
from simbench.resampling import Resampler, Resampling
from simbench.study.model import Cell, EstimatorSpec, Setting, Source

MAX_AUTO_K = 100
CURVE_STEPS = (1, 2, 5, 10, 20, 50, 100, 200, 500, 1000)
SCHEME_COLUMNS = {"method": "resampling", "n": "n_resamples"}


def resampling_schemes(
    section: dict[str, Any], is_real: bool
) -> tuple[dict[Resampling, dict[str, Setting]], set[str]]:
    """Return each distinct scheme with its table cells, and the columns that are axes."""
    points, axes = expand(section, "resampling", Resampling)
    schemes: dict[Resampling, dict[str, Setting]] = {}
    for point in points:
        if point.get("method") == "auto":
            point["method"] = "bootstrap" if is_real else "none"
        settings = from_section(Resampling, point, "resampling.")
        schemes[Resampling(**_read_values(settings))] = scheme_settings(settings)
    return schemes, {SCHEME_COLUMNS.get(axis, axis) for axis in axes}


def _read_values(settings: Resampling) -> dict[str, Any]:
    return {name: getattr(settings, name) for name in ("method", *settings.scheme.reads)}


def scheme_settings(settings: Resampling) -> dict[str, Setting]:
    return {SCHEME_COLUMNS.get(name, name): v for name, v in _read_values(settings).items()}


def check_sampling(
    preview: DatasetPreview, resampling: Resampling, preprocessing: Preprocessing
) -> None:
    """Refuse a way of sampling that this dataset does not allow, or that would measure nothing."""
    source = preview.source
    preprocessing.take_log(np.array([[preview.least_value]]))
    for note in idle_log(preview, preprocessing):  # At once, since every fit would be in vain.
        warnings.warn(note, SimbenchWarning, stacklevel=1)
    if resampling.method == "fresh" and not source.has_new_samples:
        raise InputError(
            f"resampling=fresh draws new samples, which only a generator can, and {source.name} "
            "has a fixed set of rows. Use resampling=disjoint, whose halves share no rows."
        )
    Resampler(resampling, preview.outcome.strata(preview.y, preview.groups), preview.groups).check()


def auto_k(width: int) -> int:
    """Return the k for data without a truth: a fifth of its features."""
    return min(MAX_AUTO_K, math.ceil(width / 5))


def sizes_to_keep(k: Any, preview: DatasetPreview, preprocessing: Preprocessing) -> tuple[int, ...]:
    """Return the values of k for a dataset, or refuse one that it has too few features for."""
    n_features = preview.source.shape[1]
    width = preprocessing.n_kept(n_features)
    if k == "auto":
        k = preview.n_relevant or auto_k(width)
    ks = tuple(sorted(as_list(k)))
    if ks[-1] > width:
        after = " after preprocess.prefilter" if width < n_features else ""
        raise InputError(
            f"k is {ks[-1]}, but {preview.source.name} has only {width} features{after}. "
            f"Set k to {width} or less."
        )
    return ks


def make_cell(
    preview: DatasetPreview,
    selector: EstimatorSpec,
    resampling: Resampling,
    preprocessing: Preprocessing,
    *,
    k: Any,
    k_curve: Any,
    shuffles: Shuffles,
    classifier: EstimatorSpec | None,
    reference: Source | None = None,
    **fields: Any,
) -> Cell:
    """Return a cell, with `auto` settings made definite for its dataset."""
    is_real = preview.source.is_real
    ks = sizes_to_keep(k, preview, preprocessing)
    if k_curve == "auto":
        k_curve = [step for step in CURVE_STEPS if step < ks[0]][-4:] if is_real else []
    curve_ks = sizes_to_keep(k_curve, preview, preprocessing) if k_curve != [] else ()
    notes = idle_log(preview, preprocessing)
    return Cell(
        replace(preview.source, caveats=preview.source.caveats + notes)
        if notes
        else preview.source,
        selector,
        ks,
        resampling=resampling,
        preprocessing=preprocessing,
        classifier=classifier,
        curve_ks=curve_ks,
        reference=reference,
        n_shuffles=shuffles.n if is_real else 0,
        resamples_per_shuffle=shuffles.resamples if is_real else 0,
        **fields,
    )
