"""The step that every source shares: from samples to a checked dataset and its description."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

from simbench.data.dataset import Dataset
from simbench.data.io import features, labels
from simbench.data.io.guessing import label_column
from simbench.data.io.request import Request
from simbench.data.io.sample_rows import HEADER, IGNORED, LEFT_OUT, SampleRows
from simbench.data.io.spelling import folded
from simbench.errors import InputError, suggest
from simbench.phrases import counted, quoted_list


@dataclass(frozen=True)
class Reading:
    """A dataset, and how its file was understood."""

    dataset: Dataset
    _facts: tuple[tuple[str, str], ...]

    def describe(self) -> list[tuple[str, str]]:
        """Return what was understood, as pairs of a heading and plain text."""
        return list(self._facts)


def assemble(samples: SampleRows, request: Request, format: str) -> Reading:
    _check_names(samples, request)
    samples = _without_left_out(samples, request)
    label, reason, y = _classes(samples, request)
    samples = samples.take([row for row, value in enumerate(y) if value])
    y, row_names, group = list(filter(None, y)), samples.row_names(), request.group
    if group is not None and folded(group) == folded(label):
        raise InputError(f"'{label}' is both label and group. Set data.group to the patient.")
    groups = labels.groups_of(samples, request)

    used = {column for name in (label, group) if name is not None for column in _own(samples, name)}
    X, names, aside = features.measure(samples, used, request)
    features.point_out(X, names, np.array(y), request, samples.guessed)
    remarks = list(request.notes)
    if reason:
        request.note(f"The classes are taken from '{label}' ({reason}).")
    aside = {column: aside[column] for column in sorted(aside) if aside[column] != HEADER}
    set_aside = features.note_set_aside(samples, aside, request)

    missing = np.isnan(X)
    facts = [
        ("Format", format),
        ("Shape", f"{counted(len(X), 'sample')} x {counted(len(names), 'feature')}"),
        ("Orientation", f"samples in {samples.orientation}: {samples.why}"),
        ("Samples", quoted_list(row_names, 3)),
        ("Features", quoted_list(names, 5)),
        ("Label", f"{label} ({reason})" if reason else label),
        ("Classes", ", ".join(f"{name} ({count})" for name, count in sorted(Counter(y).items()))),
        *([("Groups", f"{len(set(groups))}, from {group}")] if groups else []),
        ("Missing cells", f"{missing.sum():,} ({missing.mean():.1%})"),
        ("Set aside", set_aside or "nothing"),
        *(("Note", remark) for remark in remarks),
    ]
    obs = {samples.title(column): samples.body.column(column) for column in aside}
    obs |= {k: cells for k, cells in samples.annotations.items() if k not in samples.conflicts}
    dataset = Dataset(
        X,
        np.array(y),
        names,
        groups=np.array(groups) if groups else None,
        notes=tuple(request.notes),
        sample_names=tuple(row_names),
        obs=pd.DataFrame(obs, index=row_names, dtype=object),
    )
    return Reading(dataset, tuple(facts))


def _classes(samples: SampleRows, request: Request) -> tuple[str, str, list[str]]:
    """Return the label's name, the reason for it if it was not given, and each sample's class."""
    label, reason = request.label, ""
    # A test cohort's own label file may call the classes something else.
    is_absent = label is not None and not (
        samples.find(label) or folded(label) in map(folded, samples.annotations)
    )
    try:
        if label is None or (is_absent and request.is_test_cohort and samples.sheet_columns):
            label, reason = label_column.choose(samples, request.annotations)
        label, cells = labels.look_up(samples, label, "label")
        return label, reason, labels.classes_of(samples, cells, label, request)
    except InputError:
        if request.needs_labels or request.label is not None:
            raise
        return "(no label)", "", ["all"] * len(samples)


def _check_names(samples: SampleRows, request: Request) -> None:
    """Refuse a setting that names nothing, since it would have no effect."""
    if request.is_test_cohort:
        return
    for name, key in request.annotations.items():
        labels.look_up(samples, name, key)
    known = [*samples.annotations, *samples.names, *samples.row_names()]
    unmet = [("ignore", name) for name in samples.unmet]
    if request.id_column is not None and folded(request.id_column) not in map(folded, known):
        unmet.append(("id_column", request.id_column))
    for key, name in unmet:
        raise InputError(
            f"data.{key} names '{name}', which is no column or sample of "
            f"{samples.body.source}. {suggest(name, known)}"
        )


def _without_left_out(samples: SampleRows, request: Request) -> SampleRows:
    row_names, reasons = samples.row_names(), samples.left_out
    for why in dict.fromkeys(reasons.values()):
        names = [row_names[row] for row in reasons if reasons[row] == why]
        count = counted(len(names), samples.orientation[:-1])
        line = f"Left out for {why}: {count} ({quoted_list(names)})."
        request.note(line, warn=why != IGNORED, cure=LEFT_OUT[why])
    if reasons and len(reasons) == len(samples):
        raise InputError(f"No sample of {samples.body.source} is left. {request.notes[-1]}")
    return samples.take([row for row in range(len(samples)) if row not in reasons])


def _own(samples: SampleRows, name: str) -> list[int]:
    """Return the columns that hold the label or group, or repeat it from a sample sheet."""
    copies = samples.ids != "none" and samples.sheet_columns
    return samples.find(name) if copies or name not in samples.annotations else []
