"""A methods paragraph that a user can paste into a paper."""

import inspect
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

import numpy as np
import yaml

from simbench.analysis.columns import label_of
from simbench.analysis.store_reader import task_data_of
from simbench.analysis.study_tables import StudyTables
from simbench.analysis.summary import CONDITIONAL, OVER_REPLICATES
from simbench.data import read_dataset
from simbench.data.traits import traits_of
from simbench.outcomes import CLASSES, SURVIVAL
from simbench.phrases import counted, joined
from simbench.preprocessing.steps import Preprocessing
from simbench.report.plots.curves import levels_of
from simbench.resampling import Resampling
from simbench.study.design import level_text
from simbench.study.model import Cell
from simbench.study.nodes import as_setting, flatten, shipped_target

NORMALISATIONS = {
    "cpm": "transformed to log2 counts per million",
    "tmm": "transformed to log2 counts per million with TMM factors (Robinson and Oshlack, 2010)",
    "clr": "transformed to centred log ratios, with half the least positive value for a zero",
    "quantile": "quantile-normalised",
}
TEST_INTERVALS = {
    "accuracy": "Those of accuracy are Wilson's, for the number of test samples or groups.",
    "r2": "Those of R² and RMSE are normal in the log error, for the number of test samples.",
    "c_index": "Those of Harrell's C are Wilson's, for twice the number of test events.",
}
ADJUSTED = "the linear effects of batch and covariates were removed without use of the labels"


def methods_paragraph(tables: StudyTables, tests: Iterable[str] = ()) -> str:
    """Describe what was run, from the study itself, and then the tests of the report's sections."""
    versions = {name: joined(used) for name, used in tables.versions.items()}
    libraries = sorted({name for names in tables.study.libraries.values() for name in names})
    others = [f"{name} {versions[name]}" for name in (*libraries, "scikit-learn")]
    used = [f"Python {versions['python']}", *others]
    software = (
        f"The study was run with simbench {versions['simbench-fs']} on "
        f"{joined(used)}, with root seed "
        f"{joined(dict.fromkeys(cell.seed for cell in tables.study.cells))}."
    )
    steps = (_real_data, _simulated_data, _settings, _preprocessing, _selection, _measures)
    sentences = [sentence for step in steps for sentence in step(tables)]
    return " ".join(dict.fromkeys([*sentences, *tests, software]))


def _real_data(tables: StudyTables) -> Iterator[str]:
    sources = {cell.source.name: cell.source for cell in tables.study.cells if cell.source.is_real}
    extras = {table: _extras(tables, table) for table in {each.table for each in sources.values()}}
    named = [
        f"{name} ({each.shape[0]} training samples, {each.shape[1]} features{extras[each.table]})"
        for name, each in sources.items()
    ]
    if named:
        yield f"We analysed {joined(named)}."
    if any("groups" in text for text in extras.values()):
        yield "The samples of one group were resampled together, and never split."
    # The cells know a file only by its content.
    jobs = (job["data"] for job in yaml.safe_load_all(tables.study.config))
    if reading := dict.fromkeys(
        f"data.{key} = {as_setting(data[key])}"
        for data in jobs
        for key in inspect.signature(read_dataset).parameters
        if "path" in data and key != "path" and data.get(key) is not None
    ):
        yield f"The file was read with {joined(reading)}."


def _extras(tables: StudyTables, table: str | None) -> str:
    dataset, text = tables.store.table(str(table)), ""
    if dataset.outcome is not CLASSES:
        text += f", {dataset.outcome.in_words}"
    if dataset.outcome is SURVIVAL:
        text += f" with {counted(int(dataset.training_rows().y['event'].sum()), 'event')}"
    if dataset.groups is not None:
        text += f", {len(np.unique(dataset.groups))} groups"
    if dataset.held_out is not None and dataset.held_out.any():
        text += f", and a held-out test set of {dataset.held_out.sum()} samples"
    return text


def _simulated_data(tables: StudyTables) -> Iterator[str]:
    cells = tables.study.cells
    generators = {
        cell.source.generator["_target_"].rpartition(".")[2].removeprefix("make_"): None
        for cell in cells
        if cell.source.generator
    }
    if generators:
        sizes = levels_of(tables.main["n_true"].dropna()) if tables.has("n_true") else []
        truth = f" with {joined(map(level_text, sizes))} relevant features" if any(sizes) else ""
        replicates = counted(max(cell.replicates for cell in cells), "independent replicate")
        outcomes = joined(dict.fromkeys(cell.source.outcome.in_words for cell in cells))
        yield f"We simulated data ({joined(generators)}){truth}, in {replicates}."
        if any(cell.source.outcome is not CLASSES for cell in cells):
            yield f"The data had {outcomes}."
    nodes = (cell.source.generator for cell in cells if cell.source.generator)
    yield from filter(None, dict.fromkeys(traits_of(shipped_target(n)).methods for n in nodes))


def _settings(tables: StudyTables) -> Iterator[str]:
    table = tables.design.cells
    settings = [
        f"{label_of(axis)} ({', '.join(map(level_text, levels_of(table[axis].dropna())))})"
        for axis in tables.design.axes
        if axis not in ("problem", "name", "path", "scale") and table[axis].notna().any()
    ]
    if settings:
        yield f"The settings were {joined(settings)}."

    if fixed := list(_fixed_settings(tables)):
        yield f"Other settings were at their defaults, except {joined(fixed)}."
    sizes = sorted(
        {
            (asked, cell.source.shape[0])
            for cell in tables.study.cells
            if isinstance(asked := cell.settings.get("n_samples"), int)
            and asked != cell.source.shape[0]
        }
    )
    if sizes:
        left = joined(f"{n_rows} of {asked}" for asked, n_rows in sizes)
        yield (
            "The number of samples is that before any were removed, as for imbalance: the "
            f"datasets that lost some kept {left}."
        )


def _preprocessing(tables: StudyTables) -> Iterator[str]:
    cells = tables.study.cells
    steps = list(_omics_steps([cell.preprocessing for cell in cells]))
    if floors := dict.fromkeys(
        c.preprocessing.log_floor
        for c in cells
        if c.preprocessing.log and not c.preprocessing.normalizes_to_logs
    ):
        forms = ("log2(1 + x)" if f is None else f"log2(max(x, {f:g}))" for f in floors)
        is_all = all(cell.preprocessing.log for cell in cells)
        steps.append(
            f"values were transformed to {' or '.join(forms)}"
            + ("" if is_all else " (or, for comparison, not)")
        )
    if tables.has("n_missing") and tables.main["n_missing"].any():
        steps.append("missing values were imputed with the feature's median")
    if prefilters := dict.fromkeys(filter(None, (c.preprocessing.prefilter for c in cells))):
        kept = joined(f"{each:.0%}" if each < 1 else each for each in prefilters)
        steps.append(f"only the {kept} most variable features were kept")
    if scales := {cell.preprocessing.scale for cell in cells} - {"raw"}:
        is_all = all(cell.preprocessing.scale in scales for cell in cells)
        steps.append(
            "features were standardised" + ("" if is_all else " (or, for comparison, not)")
        )
    yield (
        f"Within each sample that a selector saw, {joined(steps)}."
        if steps
        else "Features were left on their own scale."
    )


def _omics_steps(settings: list[Preprocessing]) -> Iterator[str]:
    def said(clause: Callable[[Preprocessing], str | None]) -> Iterator[str]:
        clauses = dict.fromkeys(map(clause, settings))
        if any(clauses):
            yield " or ".join(filter(None, clauses)) + (
                "" if all(clauses) else " (or, for comparison, not)"
            )

    yield from said(_filter_in_words)
    yield from said(lambda each: each.normalize and f"values were {NORMALISATIONS[each.normalize]}")
    yield from said(lambda each: ADJUSTED if each.adjust else None)
    yield from said(
        lambda each: f"{joined(map(as_setting, each.steps))} was applied" if each.steps else None
    )


def _filter_in_words(settings: Preprocessing) -> str | None:
    count, share = settings.min_count, settings.min_prevalence
    if count is None and share is None:
        return None
    level = "above 0" if count is None else f"at least {count:g}"
    many = (
        "as many samples as the smallest class has, or without classes a fifth"
        if share is None
        else f"{share:.0%} of the samples"
    )
    return f"features were kept if {level} in {many}"


def _fixed_settings(tables: StudyTables) -> Iterator[str]:
    """Yield each argument that is not its default and is no axis, once."""
    seen = set(tables.design.axes)
    for cell in tables.study.cells:
        nodes = {
            "": (cell.source.generator or {}) | cell.source.perturb,
            f"{cell.selector.name}.": cell.selector.node,
            "classifier.": cell.classifier.node if cell.classifier else {},
        }
        for prefix, node in nodes.items():
            for name, value in flatten(node, prefix):
                if name not in seen:
                    seen.add(name)
                    yield f"{name} = {value}"


def _selection(tables: StudyTables) -> Iterator[str]:
    cells, design = tables.study.cells, tables.design
    selectors = [name for name in design.series if name not in design.controls]
    ks = joined(sorted({k for cell in cells for k in cell.ks}))
    controls = f", with the label-blind {joined(design.controls)} as a control"
    yield (
        f"Features were ranked by {joined(selectors or design.controls)}"
        f"{controls if selectors and design.controls else ''}, and the top k = {ks} were kept; "
        "ties were broken at random."
    )
    survival = design.cells[[cell.source.outcome is SURVIVAL for cell in cells]].drop_duplicates(
        "selector"
    )
    if indirect := [
        row.selector
        for row in survival.itertuples()
        if tables.selector_trait(row.series, "survival_route")
    ]:
        yield (
            f"For survival, {joined(indirect)} took the martingale residuals of the null Cox model "
            "as their response (Bommert et al., 2022)."
        )
    yield from dict.fromkeys(
        filter(None, (tables.selector_trait(name, "methods") for name in selectors))
    )
    schemes = dict.fromkeys(cell.resampling for cell in cells if cell.resampling.method != "none")
    if schemes:
        yield f"Each selector was fitted on {joined(map(_scheme, schemes))} of each dataset."
    if any(each.stratified and "stratified" in each.scheme.reads for each in schemes):
        strata = dict.fromkeys(cell.source.outcome.stratified_by for cell in cells)
        yield f"Stratification was by {joined(strata)}."


def _scheme(settings: Resampling) -> str:
    return settings.scheme.in_words("stratified " if settings.stratified else "")


def _measures(tables: StudyTables) -> Iterator[str]:
    cells = tables.study.cells
    if tables.has("recall"):
        yield "Recall is the share of the relevant features found in the top k."
    if tables.has("reference_stability"):
        references = dict.fromkeys(cell.reference.name for cell in cells if cell.reference)
        yield (
            "Reference stability is the measure of Nogueira et al. (2018) between the "
            f"top k and that of a separate fit on {joined(references)}."
        )
    if measured := [name for name in tables.study.stability if tables.has(name)]:
        cited = (f"{name} ({_citation(tables.measures[name].source)})" for name in measured)
        yield f"Stability over resamples was measured by {joined(cited)}."
    if shuffled := next(filter(None, (cell.shuffled_cell for cell in cells)), None):
        yield (
            f"Its floor is the mean over {counted(shuffled.replicates, 'shuffle')} of the labels, "
            f"each with {shuffled.resampling.count} resamples."
        )
    for metric in tables.metrics:
        models = (_classifier(cell) for cell in cells if metric in cell.source.outcome.metrics)
        yield (
            f"The {label_of(metric)} is that of {joined(dict.fromkeys(models))}, "
            "trained on the standardised top k and tested on rows that the selector never saw: "
            f"{' or '.join(dict.fromkeys(_test_rows(tables)))}."
        )
    if metrics := {m: None for cell in cells if cell.classifier for m in cell.classifier.metrics}:
        names = joined(dict.fromkeys(label_of(metric.column) for metric in metrics))
        positive = joined(dict.fromkeys(m.positive_class for m in metrics if m.positive_class))
        yield f"It was also scored by {names}" + (
            f", with {positive} as the positive class." if positive else "."
        )
    if tables.study.summary is not None:  # Its intervals are its own.
        return
    kinds = set(tables.main["intervals"])
    if OVER_REPLICATES in kinds:
        yield (
            "95% intervals are over replicates: Clopper-Pearson's for exact recovery, and "
            "Agresti and Coull's, extended to bounded scores, for the rest."
        )
    if CONDITIONAL in kinds:
        yield (
            "95% intervals of stability are conditional on the dataset: Nogueira's own from 50 "
            "resamples on, else by the jackknife, or over the pairs of disjoint halves."
        )
        yield from (TEST_INTERVALS[name] for name in tables.metrics if tables.has(f"{name}_low"))
        if any(
            cell.classifier and cell.classifier.metrics and cell.source.outcome is CLASSES
            for cell in cells
        ):
            yield "Those of the other metrics are Wilson's, for the smallest class among them."


def _test_rows(tables: StudyTables) -> Iterator[str]:
    one_of_each = {
        (cell.source.table, (cell.source.generator or {}).get("_target_"), cell.resampling): cell
        for cell in tables.study.cells
        if cell.classifier
    }
    for cell in one_of_each.values():
        if _has_test_set(tables, cell):
            yield "the held-out test set"
        elif cell.resampling.method in ("none", "fresh"):
            yield "a new sample of the same population"
        else:
            yield "those outside the resample"


def _has_test_set(tables: StudyTables, cell: Cell) -> bool:
    study = tables.study
    with suppress(Exception), task_data_of(study, tables.store, cell) as cache:
        return cache.split(cell, 0)[1] is not None  # A user's generator may be gone by now.
    return False


def _classifier(cell: Cell) -> str:
    kind = "classifier" if cell.source.outcome is CLASSES else "model"
    return f"the {kind} {cell.classifier.name}" if cell.classifier else f"no {kind}"


def _citation(source: str) -> str:
    return source.replace(" (", ", ").removesuffix(")")
