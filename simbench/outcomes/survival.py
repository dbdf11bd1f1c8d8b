"""A survival outcome: the time until an event, or until the last contact without one."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simbench.errors import InputError
from simbench.outcomes.base import Codes, Labels, Outcome, by_appearance
from simbench.outcomes.risk_sets import RiskSets

FIELDS = np.dtype([("event", np.bool_), ("time", np.float64)])


@dataclass(frozen=True)
class Survival(Outcome):
    """`y` is a structured array of `event` and `time`, as in scikit-survival."""

    name = "survival"
    in_words = "a survival outcome"
    default_model = "cox", "simbench.selectors.CoxModel"
    metrics = ("c_index",)
    stratified_by = "event"
    sizes_heading = "events:censored"
    has_events = True

    def encode(self, y: Labels) -> tuple[None, Labels]:
        y = as_survival(y)
        if not (y["event"] & (y["time"] < y["time"].max())).any():
            raise InputError(
                "No event in y comes before another row's time, so there is nothing to compare. "
                "Check that event is true where the event was seen."
            )
        return None, y

    def numeric(self, y: Labels) -> Labels:
        """Return the null model's martingale residuals: the events seen, less those expected."""
        return y["event"] - RiskSets(y).expected_events(np.zeros(len(y)))

    def strata(self, y: Labels, groups: Labels | None = None) -> Codes:
        """Part the rows with an event from the rest. A group counts as its first row."""
        units = np.arange(len(y)) if groups is None else by_appearance(groups)
        first_rows = np.unique(units, return_index=True)[1]
        return np.unique(y["event"][first_rows], return_inverse=True)[1][units]

    def summarise(self, y: Labels) -> dict[str, int]:
        return {"event": int(y["event"].sum()), "censored": int((~y["event"]).sum())}

    def describe(self, y: Labels) -> tuple[str, str]:
        counts = f"{y['event'].sum()} events and {(~y['event']).sum()} censored"
        return (
            "Outcome",
            f"survival, {counts}, times from {y['time'].min():g} to {y['time'].max():g}",
        )

    def tested_sizes(self, y: Labels, units: Codes) -> list[int]:
        return [max(1, len(np.unique(units[y["event"]])))]

    def chance(self, y: Labels) -> float:
        return 0.5

    def test_score(
        self, model: Any, X: NDArray[Any], y: Labels, test_X: NDArray[Any], test_y: Labels
    ) -> float:
        """Return Harrell's C. The model predicts a risk, which is higher for an earlier event."""
        if not test_y["event"].any():
            return np.nan
        return concordance(test_y, np.ravel(model.fit(X, y).predict(test_X)))


def survival_array(event: Any, time: Any) -> Labels:
    y = np.empty(len(time), FIELDS)
    y["event"], y["time"] = event, time
    return y


def _field_names(y: Any) -> tuple[Any, ...]:
    if hasattr(y, "columns"):
        return tuple(y.columns)
    return getattr(getattr(y, "dtype", None), "names", None) or ()


def has_event_and_time(y: Any) -> bool:
    """Whether it is a structured array or a DataFrame, of two columns."""
    return len(_field_names(y)) == 2


def as_survival(y: Any) -> Labels:
    """Return a user's events and times, checked and under our field names."""
    names = _field_names(y)
    flags = [n for n in names if n == "event" or np.asarray(y[n]).dtype == bool]
    if len(names) != 2 or len(flags) != 1:
        raise InputError(
            "A survival y is a structured array or a DataFrame with the two columns 'event' (true "
            "or false) and 'time', as in numpy.rec.fromarrays([event, time], names='event,time')."
        )
    event, time = np.asarray(y[flags[0]]), np.asarray(y[names[names[0] == flags[0]]])
    if event.dtype.kind not in "biuf" or not np.isin(event, (0, 1)).all():
        raise InputError("The events in y must be 1 or true if seen, and 0 or false if censored.")
    if time.dtype.kind not in "iuf" or not (np.isfinite(time) & (time >= 0)).all():
        raise InputError(
            "The times in y must be numbers from 0 up. Leave out the rows without one."
        )
    return survival_array(event, time)


def concordance(y: Labels, risks: NDArray[np.float64]) -> float:
    """Return the share of comparable pairs in which the earlier event has the higher risk.

    As in R's survival, equal risks count half, two events at one time are not comparable, and a
    row that is censored at an event's time has outlived it.
    """
    order = np.lexsort((~y["event"], y["time"]))
    y, risks = y[order], risks[order]
    events, event_times = np.flatnonzero(y["event"]), y["time"][y["event"]]
    first_later = events[np.searchsorted(event_times, event_times, side="right") - 1] + 1
    lead = sum(
        np.sign(risks[i] - risks[j:]).sum() for i, j in zip(events, first_later, strict=True)
    )
    n_pairs = (len(y) - first_later).sum()
    return float(0.5 + lead / n_pairs / 2) if n_pairs else np.nan


def kaplan_meier(y: Labels) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return time 0 and each distinct time, and the share that is free of the event just after."""
    times, place, leaving = np.unique(y["time"], return_inverse=True, return_counts=True)
    hazards = np.bincount(place, y["event"]) / leaving[::-1].cumsum()[::-1]
    return np.append(0, times), np.append(1, np.cumprod(1 - hazards))
