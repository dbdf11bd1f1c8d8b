"""The step that every source shares: from samples to a checked dataset and its description."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from simbench.data.dataset import Dataset
from simbench.data.io import features, labels
from simbench.data.io.outcome_columns import read_outcome
from simbench.data.io.request import Request
from simbench.data.io.sample_rows import HEADER, IGNORED, LEFT_OUT, SampleRows
from simbench.data.io.spelling import folded
from simbench.errors import InputError, suggest
from simbench.outcomes import CLASSES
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
    outcome = read_outcome(samples, request)
    samples = samples.take(outcome.rows)
    label, reason = " and ".join(outcome.names) or "(no label)", outcome.reason
    row_names, group = samples.row_names(), request.group
    if group is not None and folded(group) in map(folded, outcome.names):
        raise InputError(f"'{group}' is both label and group. Set data.group to the patient.")
    groups = labels.groups_of(samples, request)

    used = {
        column
        for name in (*outcome.names, group)
        if name is not None
        for column in _own(samples, name)
    }
    X, names, aside = features.measure(samples, used, request)
    features.point_out(X, names, outcome, request, samples.guessed)
    remarks = list(request.notes)
    if reason:
        what = "classes are" if outcome.kind is CLASSES else "outcome is"
        request.note(f"The {what} taken from '{label}' ({reason}).")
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
        outcome.kind.describe(outcome.y),
        *([("Groups", f"{len(set(groups))}, from {group}")] if groups else []),
        ("Missing cells", f"{missing.sum():,} ({missing.mean():.1%})"),
        ("Set aside", set_aside or "nothing"),
        *(("Note", remark) for remark in remarks),
    ]
    obs = {samples.title(column): samples.body.column(column) for column in aside}
    obs |= {k: cells for k, cells in samples.annotations.items() if k not in samples.conflicts}
    follow_up = [
        folded(name) for name, key in request.annotations.items() if key in ("time", "event")
    ]
    no_annotations = (
        follow_up if outcome.kind is CLASSES else [*follow_up, *map(folded, outcome.names)]
    )
    obs = {name: cells for name, cells in obs.items() if folded(name) not in no_annotations}
    dataset = Dataset(
        X,
        outcome.y,
        names,
        groups=np.array(groups) if groups else None,
        notes=tuple(request.notes),
        sample_names=tuple(row_names),
        outcome=outcome.kind,
        obs=pd.DataFrame(obs, index=row_names, dtype=object),
    )
    return Reading(dataset, tuple(facts))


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
