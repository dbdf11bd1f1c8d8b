"""Which selector to use and how many samples it needs, in words, tables and a figure."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from simbench.analysis.labels import Labels
from simbench.analysis.results import Results, tables_of
from simbench.analysis.scores import Scores
from simbench.phrases import Term, joined
from simbench.report.charts import Axis, Chart, Curves, Guide, Panel
from simbench.report.content import (
    Finding,
    Priority,
    Section,
    SeriesName,
    Table,
    estimates,
    score_table,
)
from simbench.stats.estimate import SizeNeeded, size_needed
from simbench.studies.advice.prediction import Case, advice_cases

READING = (
    "The predictions assume that new samples come from the same population as the pilot's, so "
    "they cannot foresee another site, batch or platform."
)
TERMS = [
    Term("pilot", "Your file, from which larger studies are predicted"),
    Term("chance", "What picking features at random, or guessing the outcome, would score"),
]


#: The value that each measure is to reach.
Targets = dict[str, float]

ACCURACY_MARGIN = 0.05  # A selector that predicts worse by more is not worth its reproducibility.
CLOSE = 0.05  # The simulation's own noise can reverse a smaller lead in reproducibility.


def answer(results: Results, target: dict[str, float | None]) -> Section:
    """Return the section that says which selector to use, and how many samples reach the target."""
    tables = tables_of(results)
    return _advice_section(tables.scores, list(advice_cases(tables)), target)


def samples_needed(curve: pd.DataFrame, targets: Targets, end: str = "") -> float:
    """Return the size at which one selector meets every target, by its values or an `end`."""
    sizes = curve["n_samples"].to_numpy()
    return max(size_needed(sizes, curve[name + end].to_numpy(), v) for name, v in targets.items())


@dataclass(frozen=True)
class Choice:
    """The selector that is advised."""

    series: str
    #: Those that do about as well.
    rivals: list[str]

    @classmethod
    def of(cls, predicted: pd.DataFrame, targets: Targets, metric: str) -> "Choice | None":
        """Return the one that meets the targets soonest, or else the most reproducible."""
        predicted = predicted[~predicted["is_control"]].dropna(subset="reproducibility")
        if predicted.empty:
            return None
        groups = predicted.groupby("series", sort=False)
        means = groups[["reproducibility", metric]].mean()
        means["needed"] = [samples_needed(curve, targets) for _, curve in groups]
        means = means[~(means[metric] < means[metric].max() - ACCURACY_MARGIN)]
        means = means.sort_values(["needed", "reproducibility"], ascending=[True, False])
        is_close = means["reproducibility"] >= means["reproducibility"].iloc[0] - CLOSE
        is_close &= np.isfinite(means["needed"]) == np.isfinite(means["needed"].iloc[0])
        return cls(means.index[0], list(means.index[is_close][1:]))


def _advice_section(scores: Scores, cases: list[Case], target: dict[str, float | None]) -> Section:
    """Give each case its findings, figure and tables, and end with what they all assume."""
    labels, section = scores.labels, Section("Advice on the top k, from your pilot")
    section.terms += TERMS
    for number, case in enumerate(cases, 1):
        measures = [name for name in case.chance if case.predicted[name].notna().any()]
        targets = {name: v for name, v in target.items() if v is not None and name in measures}
        if targets:  # Or else every fit failed, which the warnings say.
            start = f"{_title(labels, case)}: " if len(cases) > 1 else ""
            suffix = f"_{number}" if number > 1 else ""
            _add_case(section, labels, case, measures, targets, start, suffix)
    notes = dict.fromkeys(note for cell in scores.study.cells for note in cell.source.notes)
    section.parts += [READING, *notes]
    return section


def _add_case(
    section: Section,
    labels: Labels,
    case: Case,
    measures: list[str],
    targets: Targets,
    start: str,
    suffix: str,
) -> None:
    """Add one case. `start` begins its findings, and `suffix` ends its files' names."""
    title = _title(labels, case)
    rows = score_table(labels, case.predicted, ["series", "n_samples"], measures)
    predictions = Table(f"advice{suffix}", f"{title}: predictions, with 95% intervals", rows)
    caption = (
        f"{title}. Lines are predictions, and thin bars their 95% intervals. Hollow markers were "
        "measured on disjoint subsamples of the pilot itself."
    )
    panels = [_panel(case, name, targets) for name in measures]
    chart = Chart(f"advice{suffix}", caption, panels, height=3.6, shares_y=False)
    advice, *more = _findings(labels, case, targets)
    section.findings.append(Finding(start + advice, chart))
    section.findings += (Finding(start + text, predictions, Priority.OTHER) for text in more)
    section.methods.append(_methods(labels, case, targets, advice))
    section.caveats += _disagreements(labels, case, measures, title)
    section.parts.append(chart)
    if case.has_signal:
        section.parts.append(_needed_table(labels, case, targets, suffix))
    section.parts += [predictions, _checks_table(labels, case, measures, suffix)]
    section.in_terminal.append(predictions)


def _panel(case: Case, measure: str, targets: Targets) -> Panel:
    """Return one measure's predictions over sample size, with what the pilot's subsamples gave."""
    measured = case.checks[["series", "n_samples", measure]].rename(columns={measure: "measured"})
    rows = pd.concat([case.predicted, measured], ignore_index=True)
    chance, target = case.chance[measure], targets.get(measure)
    guides = [
        Guide(f"your pilot: {case.pilot_size}", x=case.pilot_size, is_faint=True),
        Guide("chance", y=chance, is_faint=True),
        *([] if target is None else [Guide(f"target: {target:g}", y=target)]),
    ]
    lowest = min(0, rows[[measure, "measured"]].min(axis=None))  # R squared can be negative.
    y = Axis(limits=((lowest or max(0, chance - 0.15)) - 0.06, 1.02))
    return Panel("", Curves(rows, "n_samples", measure, scale="log"), y=y, guides=guides)


def _methods(labels: Labels, case: Case, targets: Targets, advice: str) -> str:
    """Return the sentences of Methods on one case: its pilot, its target and its answer."""
    sizes = joined(sorted(case.predicted["n_samples"].unique()))
    return (
        f"The pilot was {_title(labels, case)}, with {case.pilot_size} training samples. We "
        f"simulated studies of {sizes} samples, with the effects at their estimate and at both "
        f"ends of its 95% interval. The target was {_in_words(labels, targets)}, and the advice: "
        f"{advice}"
    )


def _title(labels: Labels, case: Case) -> str:
    varied = [
        labels.at(name, level)
        for name, level in case.settings.items()
        if name not in ("dataset", "k")
    ]
    return ", ".join([str(case.settings["dataset"]), *varied, f"top {case.settings['k']}"])


def _findings(labels: Labels, case: Case, targets: Targets) -> Iterator[str]:
    """Yield the advice in one sentence, and then what goes with it."""
    choice = Choice.of(case.predicted, targets, list(case.chance)[1])
    if choice is None:
        yield "Only controls have results, so there is no selector to advise."
        return
    if not case.has_signal:
        yield from _without_signal(labels, case)
        return
    curve = case.predicted[case.predicted["series"] == choice.series]
    name, wanted = labels.series(choice.series), _in_words(labels, targets)
    largest = curve.iloc[-1:]
    if np.isfinite(samples_needed(curve, targets)):
        yield _needed(curve, targets).advice(name, wanted)
    else:
        reached = (f"{labels.of(each)} {estimates(largest, each)[0].show()}" for each in targets)
        yield (
            f"No size up to {largest['n_samples'].iloc[0]} samples reaches {wanted}: there {name}, "
            f"the best choice, gives {joined(reached)}."
        )
        yield "To look at larger studies, set data.n_samples."
    if choice.rivals:
        yield f"{joined(labels.of_series(choice.rivals))} would do about as well as {name}."


def _without_signal(labels: Labels, case: Case) -> Iterator[str]:
    """Say that no size can be given, and what a signal too weak to be seen could give at most."""
    predicted = case.predicted[~case.predicted["is_control"]]
    largest = predicted[predicted["n_samples"] == predicted["n_samples"].max()]
    bounds = (
        f"{labels.of(name)} at most {largest[f'{name}_high'].max():.2f}"
        for name in case.chance
        if largest[name].notna().any()
    )
    yield f"The pilot shows no signal (p = {case.signal_p:.2f}), so no size can be given."
    yield (
        "A signal too weak for the pilot to "
        f"show would give, with {largest['n_samples'].iloc[0]} samples, {joined(bounds)} (the "
        "upper end of a 95% interval)."
    )


def _in_words(labels: Labels, targets: Targets) -> str:
    return joined(f"{labels.of(name)} {value:g}" for name, value in targets.items())


def _needed(curve: pd.DataFrame, targets: Targets) -> SizeNeeded:
    value, fewest, most = (samples_needed(curve, targets, end) for end in ("", "_high", "_low"))
    return SizeNeeded.of(value, fewest, most, curve["n_samples"].to_numpy())


def _needed_table(labels: Labels, case: Case, targets: Targets, suffix: str) -> Table:
    """Return the samples that each selector needs, the fewest first."""
    curves = case.predicted.dropna(subset=list(targets)).groupby("series", sort=False)
    rows = [
        (SeriesName(name, labels.series(name)), str(_needed(curve, targets)))
        for name, curve in sorted(curves, key=lambda each: samples_needed(each[1], targets))
    ]
    caption = (
        f"Samples needed for {_in_words(labels, targets)}, interpolated between the sizes tried"
    )
    return Table(
        f"samples_needed{suffix}", caption, pd.DataFrame(rows, columns=["selector", "samples"])
    )


def _checks_table(labels: Labels, case: Case, measures: list[str], suffix: str) -> Table:
    rows = score_table(labels, case.checks, ["series", "n_samples"], [])
    for name in measures:
        rows[f"{labels.heading(name)}, measured"] = estimates(case.checks, name)
        rows[f"{labels.heading(name)}, model"] = estimates(case.checks, f"{name}_model")
    caption = "Disjoint subsamples of the pilot, beside the model before it is corrected by them"
    return Table(f"measured{suffix}", caption, rows, is_folded=True)


def _disagreements(labels: Labels, case: Case, measures: list[str], title: str) -> Iterator[str]:
    """Yield a warning for each measure on which the pilot's halves contradict the model."""
    for name in measures:
        if len(rows := case.disagreements(name)):
            gaps = (
                f"{labels.series(row['series'])} (measured {row[name]:.2f}, model "
                f"{row[f'{name}_model']:.2f})"
                for _, row in rows.iterrows()
            )
            yield (
                f"On {title}, the model disagrees with the pilot's own halves in "
                f"{labels.of(name)}, for "
                f"{joined(gaps)}. The predictions are corrected only in part, so trust them less. "
                "Interactions between features, or subgroups among the samples, can cause this; "
                "go by the measured values, or collect a larger pilot."
            )
