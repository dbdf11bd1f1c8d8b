"""From the columns that the settings name to `y`, for each kind of outcome."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from simbench.arrays import Floats, Mask
from simbench.data.dataset import MAX_VALUE
from simbench.data.io import labels, spelling
from simbench.data.io.guessing import headings, label_column
from simbench.data.io.request import Request, setting
from simbench.data.io.sample_rows import SampleRows
from simbench.data.io.spelling import as_label, folded
from simbench.errors import InputError, suggest
from simbench.outcomes import CLASSES, CONTINUOUS, SURVIVAL, Outcome
from simbench.outcomes.survival import marks_survivors, survival_array
from simbench.phrases import counted, quoted, quoted_list

_TRUE = {"1", "true", "t", "yes", "y"}
_SEEN = _TRUE | {"event", "dead", "died", "death", "deceased", "1:deceased"}
_FALSE = {"0", "false", "f", "no", "n"}
_CENSORED = _FALSE | {"censored", "no event", "alive", "living", "0:living"}
_FLAGS = _TRUE | _FALSE  # What these mean depends on the heading, unlike "dead" or "censored".


@dataclass(frozen=True)
class OutcomeColumns:
    """An outcome as read: the `names` of its columns, and `y` for the `rows` that have one."""

    kind: Outcome
    names: list[str]
    rows: list[int]
    y: NDArray[Any]
    #: Why it was taken for the label, if no setting named it.
    reason: str = ""


def with_outcome_named(request: Request) -> Request:
    """Return the request with its kind of outcome settled. Raise if settings conflict.

    For survival, the time column becomes the `label`, by which the later steps find the samples.
    """
    outcome, time, event = request.outcome, request.time, request.event
    if outcome is None and request.label is None and (time or event):
        outcome = "survival"
    if outcome in ("continuous", "survival") and request.classes:
        raise InputError(f"data.classes is for classes, but data.outcome is {outcome}. Drop one.")
    if outcome == "survival":
        if request.label is not None:
            raise InputError("A survival outcome has no data.label. Name data.time and data.event.")
        time, event = time or "time", event or "event"
        if folded(time) == folded(_event_parts(event)[0]):
            raise InputError(f"Both data.time and data.event name '{time}'. They are two columns.")
    annotations = _with_time_and_event(request.annotations, time, _event_parts(event)[0])
    label = time if outcome == "survival" else request.label
    return replace(
        request, outcome=outcome, label=label, time=time, event=event, annotations=annotations
    )


def _with_time_and_event(
    annotations: dict[str, str], time: str | None, event: str
) -> dict[str, str]:
    """Add the time and event columns to the annotations. Raise if another setting names one."""
    named = {name: key for key, name in (("time", time), ("event", event)) if name}
    for name, key in annotations.items():
        if folded(name) in map(folded, named):
            raise InputError(f"data.{key} names '{name}', which is the outcome.")
    return named | annotations


def _event_parts(event: str | None) -> tuple[str, str]:
    """Split `status=dead` into the column and the value that marks an event."""
    name, sign, value = (event or "").rpartition("=")
    return (name.rstrip("= "), value.strip()) if sign else (value, "")


def read_outcome(samples: SampleRows, request: Request) -> OutcomeColumns:
    """Return the outcome. If none is needed and none can be read, all samples get one class."""
    reader = {"continuous": _continuous, "survival": _survival}.get(str(request.outcome), _classes)
    try:
        return reader(samples, request)
    except InputError:
        if request.needs_labels or request.classes:
            raise
    names = [] if request.label is None else [labels.look_up(samples, request.label, "label")[0]]
    return OutcomeColumns(CLASSES, names, list(range(len(samples))), np.full(len(samples), "all"))


def _classes(samples: SampleRows, request: Request) -> OutcomeColumns:
    """Read the classes, from the column that `data.label` names or else from the likeliest one."""
    label, reason = request.label, ""
    # A test cohort's own label file may call the classes something else.
    is_absent = label is not None and not (
        samples.find(label) or folded(label) in map(folded, samples.annotations)
    )
    if label is None or (is_absent and request.is_test_cohort and samples.sheet_columns):
        label, reason = label_column.choose(samples, request.annotations)
    label, cells = labels.look_up(samples, label, "label")
    y = labels.classes_of(samples, cells, label, request)
    rows = [row for row, value in enumerate(y) if value]
    return OutcomeColumns(CLASSES, [label], rows, np.array(y)[rows], reason)


def _continuous(samples: SampleRows, request: Request) -> OutcomeColumns:
    """Read a continuous response."""
    label, reason = request.label or samples.label, ""
    if label is None:
        names = dict.fromkeys((*samples.annotations, *samples.names))
        usual = [name for name in names if folded(name) in headings.USUAL_LABELS]
        if len(usual) != 1:
            raise InputError("Name the column of the continuous outcome with data.label=NAME.")
        label, reason = usual[0], "by its name"
    name, values = _numbers(samples, label, "label", request)
    rows = _known_rows(samples, ~np.isnan(values), f"'{name}'", request)
    if len(set(values[rows])) < 2:
        raise InputError(f"'{name}' is the same for all samples. Selection needs it to vary.")
    return OutcomeColumns(CONTINUOUS, [name], rows, values[rows], reason)


def _survival(samples: SampleRows, request: Request) -> OutcomeColumns:
    """Read survival times and their events."""
    time_name, times = _numbers(samples, str(request.time), "time", request)
    if len(negative := np.flatnonzero(times < 0)):
        names = [samples.row_names()[row] for row in negative]
        raise InputError(
            f"'{time_name}' is negative for {quoted_list(names)}. Correct it, or leave it empty."
        )
    event_name, events = _events(samples, request)
    _check_lacking_times(times, events, time_name)
    is_known = ~np.isnan(times + events)
    rows = _known_rows(samples, is_known, f"'{time_name}' or '{event_name}'", request)
    if np.isin(times[rows], (0, 1)).all():
        raise InputError(f"'{time_name}' holds only 0 and 1. Are data.time and data.event swapped?")
    if (n_events := int(events[rows].sum())) < 2:
        raise InputError(
            f"'{event_name}' marks {counted(n_events, 'event')}, but selection needs at least two. "
            "Check that it is 1 where the event was seen."
        )
    y = survival_array(events[rows], times[rows])
    if not (y["event"] & (y["time"] < y["time"].max())).any():
        raise InputError(
            f"Every event is at the last time in '{time_name}', {y['time'].max():g}, so the times "
            f"are tied or tell nothing. Give each patient's own time, check that '{event_name}' "
            "marks the events and not the censored, or take it as the classes."
        )
    if not y["event"].all():
        cells = labels.look_up(samples, event_name, "event")[1]
        _warn_if_inverted(y, event_name, cells[rows[y["event"].argmin()]], request)
    return OutcomeColumns(SURVIVAL, [time_name, event_name], rows, y)


def _check_lacking_times(times: Floats, events: Floats, name: str) -> None:
    """Raise if most of the censored lack a time while the others have one, or the reverse."""
    censored, seen = (np.isnan(times[events == value]) for value in (0, 1))
    if min(len(censored), len(seen)) < 2:
        return
    for who, these, others in (("censored", censored, seen), ("with an event", seen, censored)):
        if these.mean() - others.mean() > 0.5:
            raise InputError(
                f"'{name}' is empty for {these.sum()} of the {len(these)} samples {who}, and "
                "leaving them out would bias every result. Give one column that holds the time of "
                "the event, or for the censored that of the last contact."
            )


def _warn_if_inverted(y: NDArray[Any], name: str, censored: str, request: Request) -> None:
    """Warn if the events pile up at the last time, as the censored do when a study ends."""
    at_end = y["event"][y["time"] == y["time"].max()]
    is_fine_grained = len(np.unique(y["time"])) >= 10
    is_piled = len(at_end) >= max(5, 0.2 * y["event"].sum()) and at_end.all()
    if is_fine_grained and is_piled:
        request.note(
            f"By '{name}', all {len(at_end)} samples that reach the last time have their event "
            "just then. That is how the censored look at the end of a study, so the events may be "
            "inverted.",
            warn=True,
            cure=f"If so, give the other value, as in {setting('event', f'{name}={censored}')}.",
        )


def _known_rows(samples: SampleRows, is_known: Mask, what: str, request: Request) -> list[int]:
    """Return the rows that have a value of `what`, and note the others. Raise if too few do."""
    if is_known.sum() < 4:
        raise InputError(
            f"Only {is_known.sum()} samples have a value of {what}. Check that column."
        )
    if lacking := np.array(samples.row_names())[~is_known].tolist():
        count = counted(len(lacking), samples.row_noun)
        request.note(
            f"Left out for no value of {what}: {count} ({quoted_list(lacking)}).", warn=True
        )
    return np.flatnonzero(is_known).tolist()


def _numbers(samples: SampleRows, asked: str, key: str, request: Request) -> tuple[str, Floats]:
    """Return a column's name and its numbers, with NaN where it has none."""
    name, cells = labels.look_up(samples, asked, key)
    texts = pa.array(["" if request.is_declared_missing(c) else c for c in cells], pa.string())
    kinds, values = spelling.kinds_of(texts), np.full(len(cells), np.nan)
    if (is_number := kinds == spelling.NUMBER).any():
        texts = texts.filter(is_number)
        values[is_number] = spelling.to_floats(texts, _decimal_mark(texts, name, samples, request))
    if (is_faulty := (kinds == spelling.TEXT) | (np.abs(values) > MAX_VALUE)).any():
        row, cure = int(is_faulty.argmax()), "Write one, without a unit and not as a date"
        if request.is_file:
            as_missing = setting("missing", [*request.missing, cells[row]])
            cure += f", or count it as missing with {as_missing}"
        raise InputError(
            f"'{name}' is {quoted(cells[row])} for {quoted(samples.row_names()[row])}, which is no "
            f"finite number below {MAX_VALUE:g}. {cure}."
        )
    # Unlike a class, a response can truly be -9. So such a code must stand apart from the rest.
    is_code = np.isin(values, spelling.MISSING_CODES) & request.is_file
    if len(rest := values[is_number & ~is_code]):
        values[is_code & ((rest.min() >= 0) | (values < rest.min() - np.ptp(rest)))] = np.nan
    return name, values


def _decimal_mark(texts: pa.Array, name: str, samples: SampleRows, request: Request) -> str:
    """Return the decimal mark of an outcome's numbers. Raise if it cannot be told."""
    marks = [mark for mark in ".," if spelling.fits(texts, mark).all()]
    if not marks:
        raise InputError(f"'{name}' mixes decimal points and commas. Write its numbers in one way.")
    if len(marks) == 1 or not request.is_file:
        return marks[0]
    if request.decimal:
        return {"point": ".", "comma": ","}[request.decimal]
    marked = [cell for cell in texts.to_pylist() if "." in cell or "," in cell]
    if name not in samples.annotations and (mark := _mark_of_measurements(samples)):
        return mark
    if not marked or (len(marked) == len(texts) and "." in marked[0]):
        return "."
    raise InputError(
        f"In '{name}', {quoted(marked[0])} may have a decimal mark or a thousands separator. Set "
        "data.decimal to point or comma."
    )


def _mark_of_measurements(samples: SampleRows) -> str | None:
    """Return the decimal mark that the first rows of the body show, if they show just one."""
    cells = pa.array(
        [cell for row in range(min(5, len(samples))) for cell in samples.body.row(row)]
    )
    point, comma = spelling.fits(cells, "."), spelling.fits(cells, ",")
    needs_point, needs_comma = (point & ~comma).any(), (comma & ~point).any()
    if needs_point == needs_comma:
        return None
    return "." if needs_point else ","


def _events(samples: SampleRows, request: Request) -> tuple[str, Floats]:
    """Return the event column's name, and 1, 0 or NaN for each sample."""
    asked, marker = _event_parts(request.event)
    name, cells = labels.look_up(samples, asked, "event")
    words = [
        "" if spelling.is_no_label(c) or request.is_declared_missing(c) else as_label(c)
        for c in cells
    ]
    present = sorted(set(words) - {""})
    if marker:
        seen = {as_label(marker)}
        if seen.isdisjoint(present):
            raise InputError(f"'{name}' never holds '{marker}'. {suggest(marker, present)}")
        if len(others := [word for word in present if word not in seen]) > 1:
            request.note(f"In '{name}', {quoted_list(others)} all count as censored.", warn=True)
    elif set(present) <= _SEEN | _CENSORED and not (marks_survivors(name) and {*present} & _FLAGS):
        seen = _SEEN
    else:
        raise InputError(
            f"'{name}' holds {quoted_list(present)}, which does not say where the event was seen. "
            f"Give that value with the column: {_event_settings(name, present)}."
        )
    return name, np.array([word in seen if word else np.nan for word in words], dtype=np.float64)


def _event_settings(name: str, present: list[str]) -> str:
    """Return the settings that could name the event. A wrong one alone would invert every event."""
    if not marks_survivors(name) or len(unset := _FALSE.intersection(present)) != 1:
        return " or ".join(setting("event", f"{name}={value}") for value in present[:6] or ["1"])
    (value,) = unset
    cure = f"{setting('event', f'{name}={value}')} if it marks the censored, as its name suggests"
    others = [setting("event", f"{name}={other}") for other in present if other != value]
    return f"{cure}, or {others[0]} if it marks the events" if len(others) == 1 else cure
