"""The advice in words, tables and a figure."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from simbench.analysis.labels import Labels
from simbench.analysis.results import Results, tables_of
from simbench.phrases import Term, joined
from simbench.report.charts import Chart
from simbench.report.content import Finding, Priority, Section, Table, estimates, score_table
from simbench.stats.sample_size import SizeNeeded
from simbench.studies.advice.choice import Choice, Targets, samples_needed
from simbench.studies.advice.figure import panel_of
from simbench.studies.advice.prediction import Case, advice_cases

READING = (
    "The predictions assume that new samples come from the same population as the pilot's, so "
    "they cannot foresee another site, batch or platform."
)
TERMS = [
    Term("pilot", "Your file, from which larger studies are predicted"),
    Term("chance", "What picking features at random, or guessing the outcome, would score"),
]


def answer(results: Results, target: dict[str, float | None]) -> Section:
    """Say which selector to use and how many samples reach the target."""
    tables, section = (
        tables_of(results),
        Section("Advice on the top k, from your pilot", terms=TERMS),
    )
    cases, labels = list(advice_cases(tables)), tables.labels
    for number, case in enumerate(cases, 1):
        measures = [name for name in case.chance if case.predicted[name].notna().any()]
        targets = {name: v for name, v in target.items() if v is not None and name in measures}
        if not targets:  # Every fit failed, which the warnings say.
            continue
        title, suffix = _title(labels, case), f"_{number}" if number > 1 else ""
        rows = score_table(labels, case.predicted, ["series", "n_samples"], measures)
        predictions = Table(f"advice{suffix}", f"{title}: predictions, with 95% intervals", rows)
        caption = (
            f"{title}. Lines are predictions, and thin bars their 95% intervals. Hollow markers "
            "were measured on disjoint subsamples of the pilot itself."
        )
        panels = [panel_of(case, name, targets) for name in measures]
        chart = Chart(f"advice{suffix}", caption, panels, height=3.6, shares_y=False)
        start = f"{title}: " if len(cases) > 1 else ""
        advice, *more = (start + text for text in _findings(labels, case, targets))
        section.findings.append(Finding(advice, chart))
        section.findings += (Finding(text, predictions, Priority.OTHER) for text in more)
        section.caveats += _disagreements(labels, case, measures, title)
        section.parts += [
            chart,
            *([_needed_table(labels, case, targets, suffix)] if case.has_signal else []),
            predictions,
            _checks_table(labels, case, measures, suffix),
        ]
        section.in_terminal.append(predictions)
    sources = (cell.source for cell in tables.study.cells)
    section.parts += [READING, *dict.fromkeys(note for source in sources for note in source.notes)]
    return section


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
    name, wanted, largest = (
        labels.series(choice.series),
        _in_words(labels, targets),
        curve.iloc[-1:],
    )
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
    curves = case.predicted.dropna(subset=list(targets)).groupby("series", sort=False)
    rows = [
        (labels.series(name), str(_needed(curve, targets)))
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
