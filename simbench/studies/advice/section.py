"""The advice in words, tables and a figure."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from simbench.analysis.columns import heading_of, label_of
from simbench.analysis.results import Results, tables_of
from simbench.phrases import joined
from simbench.report.content import Chart, Section, Table, formatted
from simbench.report.plots.style import styles_for
from simbench.report.sections.overview import score_table
from simbench.stats.sample_size import sizes_in_words
from simbench.studies.advice.choice import Choice, Targets, samples_needed
from simbench.studies.advice.figure import draw_case
from simbench.studies.advice.prediction import Case, advice_cases
from simbench.study.design import level_text

READING = (
    "Reproducibility is the share of the top k that two independent studies of one size would "
    "have in common. The {metric} is that on new samples of a model trained on the top "
    "k. Both assume that new samples come from the same population as the pilot's, so "
    "they cannot foresee another site, batch or platform."
)


def answer(results: Results, target: dict[str, float | None]) -> Section:
    """Say which selector to use and how many samples reach the target."""
    tables, section = tables_of(results), Section("Advice from your pilot")
    metric = tables.study.cells[0].source.outcome.metrics[0]
    section.parts.append(READING.format(metric=label_of(metric)))
    cases, styles = list(advice_cases(tables)), styles_for(tables.design.series)
    for number, case in enumerate(cases, 1):
        measures = [name for name in case.chance if case.predicted[name].notna().any()]
        targets = {name: v for name, v in target.items() if v is not None and name in measures}
        if not targets:  # Every fit failed, which the warnings say.
            continue
        title, suffix = _title(case), f"_{number}" if number > 1 else ""
        finding = " ".join(_finding(case, targets))
        section.findings.append(f"{title}: {finding}" if len(cases) > 1 else finding)
        section.caveats += _disagreements(case, measures, title)
        rows = score_table(case.predicted, ["series", "n_samples"], measures)
        predictions = Table(f"advice{suffix}", f"{title}: predictions, with 95% intervals", rows)
        caption = (
            f"{title}. Lines are predictions, and thin bars their 95% intervals. Hollow markers "
            "were measured on disjoint subsamples of the pilot itself."
        )
        section.parts += [
            Chart(f"advice{suffix}", caption, partial(draw_case, case, measures, targets, styles)),
            *([_needed_table(case, targets, suffix)] if case.has_signal else []),
            predictions,
            _checks_table(case, measures, suffix),
        ]
        section.in_terminal += [predictions, section.findings[-1]]
    sources = (cell.source for cell in tables.study.cells)
    section.parts += dict.fromkeys(note for source in sources for note in source.notes)
    return section


def _title(case: Case) -> str:
    varied = [
        f"{label_of(name)} {level_text(level)}"
        for name, level in case.settings.items()
        if name not in ("dataset", "k")
    ]
    return ", ".join([str(case.settings["dataset"]), *varied, f"top {case.settings['k']}"])


def _finding(case: Case, targets: Targets) -> Iterator[str]:
    choice = Choice.of(case.predicted, targets, list(case.chance)[1])
    if choice is None:
        yield "Only controls have results, so there is no selector to advise."
        return
    if not case.has_signal:
        yield from _without_signal(case)
        return
    curve = case.predicted[case.predicted["series"] == choice.series]
    wanted, largest = _in_words(targets), curve.iloc[-1:]
    if np.isfinite(samples_needed(curve, targets)):
        yield f"Use {choice.series}. Samples that it needs for {wanted}: {_needed(curve, targets)}."
    else:
        reached = (f"{label_of(name)} {formatted(largest, name)[0]}" for name in targets)
        yield (
            f"No size tried reaches {wanted}. Use {choice.series}, which gives {joined(reached)} "
            f"with {largest['n_samples'].iloc[0]} samples. To look further, set data.n_samples."
        )
    if choice.rivals:
        yield f"About as good: {joined(choice.rivals)}."


def _without_signal(case: Case) -> Iterator[str]:
    predicted = case.predicted[~case.predicted["is_control"]]
    largest = predicted[predicted["n_samples"] == predicted["n_samples"].max()]
    bounds = (
        f"{label_of(name)} at most {largest[f'{name}_high'].max():.2f}"
        for name in case.chance
        if largest[name].notna().any()
    )
    yield (
        "The pilot is at chance; no size can be given. Its features go with the outcome no "
        f"more than with shuffled labels (p = {case.signal_p:.2f}). A signal too weak for it to "
        f"show would give, with {largest['n_samples'].iloc[0]} samples, {joined(bounds)} (the "
        "upper end of a 95% interval)."
    )


def _in_words(targets: Targets) -> str:
    return joined(f"{label_of(name)} {value:g}" for name, value in targets.items())


def _needed(curve: pd.DataFrame, targets: Targets) -> str:
    value, fewest, most = (samples_needed(curve, targets, end) for end in ("", "_high", "_low"))
    return sizes_in_words(value, fewest, most, curve["n_samples"].to_numpy())


def _needed_table(case: Case, targets: Targets, suffix: str) -> Table:
    curves = case.predicted.dropna(subset=list(targets)).groupby("series", sort=False)
    rows = [
        (f"{name} (control)" if curve["is_control"].any() else name, _needed(curve, targets))
        for name, curve in sorted(curves, key=lambda each: samples_needed(each[1], targets))
    ]
    caption = f"Samples needed for {_in_words(targets)}, interpolated between the sizes tried"
    return Table(
        f"samples_needed{suffix}", caption, pd.DataFrame(rows, columns=["selector", "samples"])
    )


def _checks_table(case: Case, measures: list[str], suffix: str) -> Table:
    rows = score_table(case.checks, ["series", "n_samples"], [])
    for name in measures:
        rows[f"{heading_of(name)}, measured"] = formatted(case.checks, name)
        rows[f"{heading_of(name)}, model"] = formatted(case.checks, f"{name}_model")
    caption = "Disjoint subsamples of the pilot, beside the model before it is corrected by them"
    return Table(f"measured{suffix}", caption, rows)


def _disagreements(case: Case, measures: list[str], title: str) -> Iterator[str]:
    for name in measures:
        if len(rows := case.disagreements(name)):
            gaps = (
                f"{row['series']} (measured {row[name]:.2f}, model {row[f'{name}_model']:.2f})"
                for _, row in rows.iterrows()
            )
            yield (
                f"On {title}, the model disagrees with the pilot's own halves in {name}, for "
                f"{joined(gaps)}. The predictions are corrected only in part, so trust them less. "
                "Interactions between features, or subgroups among the samples, can cause this."
            )
