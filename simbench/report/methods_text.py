"""Methods, as paragraphs that a user can paste into a paper."""

import inspect
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

import numpy as np
import yaml

from simbench.analysis.labels import capitalised, levels_of
from simbench.analysis.store_reader import task_data_of
from simbench.analysis.study_tables import StudyTables
from simbench.analysis.summary import CONDITIONAL, OVER_REPLICATES
from simbench.data import read_dataset
from simbench.data.traits import traits_of
from simbench.outcomes import CLASSES, SURVIVAL
from simbench.paths import CONF
from simbench.phrases import Term, counted, joined
from simbench.preprocessing.steps import Preprocessing
from simbench.resampling import Resampling
from simbench.study.design import level_text
from simbench.study.model import Cell, Setting
from simbench.study.nodes import as_setting, flatten, shipped_target

NORMALISATIONS = {
    "cpm": "transformed to log2 counts per million",
    "tmm": "transformed to log2 counts per million with TMM factors (Robinson and Oshlack, 2010)",
    "clr": "transformed to centred log ratios, with half the least positive value for a zero",
    "quantile": "quantile-normalised",
}
TEST_INTERVALS = {
    "accuracy": "Those of accuracy follow Wilson (1927), for the number of test samples or groups.",
    "r2": "Those of R² and RMSE are normal in the log error, for the number of test samples.",
    "c_index": "Those of Harrell's C follow Wilson (1927), for twice the number of test events.",
}
ADJUSTED = "the linear effects of batch and covariates were removed without use of the labels"


def methods_paragraph(tables: StudyTables, tests: Iterable[str] = ()) -> str:
    """Describe what was run, from the study itself, and then the tests of the report's sections."""
    versions = {name: joined(used) for name, used in tables.versions.items()}
    libraries = sorted({name for names in tables.study.libraries.values() for name in names})
    others = [f"{name} {versions[name]}" for name in libraries]
    others.append(f"scikit-learn {versions['scikit-learn']} (Pedregosa et al., 2011)")
    used = [f"Python {versions['python']}", *others]
    software = (
        f"The study was run with simbench {versions['simbench-fs']} on "
        f"{joined(used)}, with root seed "
        f"{joined(dict.fromkeys(cell.seed for cell in tables.study.cells))}."
    )
    paragraphs = (
        [
            *_real_data(tables),
            *_simulated_data(tables),
            *_settings(tables),
            *_preprocessing(tables),
        ],
        [*_selection(tables)],
        [*_measures(tables)],
        [*_intervals(tables), *tests, software],
    )
    return "\n\n".join(" ".join(dict.fromkeys(each)) for each in paragraphs if each)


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
        if data.get("path") and key != "path" and data.get(key) is not None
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
    cells = [cell for cell in tables.study.cells if cell.source.generator]
    nodes = {node["_target_"]: node for cell in cells if (node := cell.source.generator)}
    if not nodes:
        return
    traits = {target: traits_of(shipped_target(node)) for target, node in nodes.items()}
    terms = [each.term or Term(f"our own generator {target}") for target, each in traits.items()]
    sizes = levels_of(tables.main["n_true"].dropna()) if tables.has("n_true") else []
    truth = f", with {_either(map(level_text, sizes))} relevant features" if any(sizes) else ""
    n_replicates = max(cell.replicates for cell in cells)
    repeats = f"in {n_replicates:,} independent replicates" if n_replicates > 1 else "once"
    yield f"We simulated each dataset {repeats}, from {joined(t.label for t in terms)}{truth}."
    for term in (term for term in terms if term.meaning):
        yield f"In {term.label}, {_clause(term.meaning)}." if len(terms) > 1 else f"{term.meaning}."
    if any(cell.source.outcome is not CLASSES for cell in cells):
        yield f"The data had {joined(dict.fromkeys(c.source.outcome.in_words for c in cells))}."
    yield from filter(None, (each.methods for each in traits.values()))


def _either(words: Iterable[str]) -> str:
    *first, last = words
    return " or ".join(filter(None, [", ".join(first), last]))


def _clause(sentence: str) -> str:
    return sentence[:1].lower() + sentence[1:]


def _settings(tables: StudyTables) -> Iterator[str]:
    table, labels = tables.design.cells, tables.labels
    levels = {
        axis: [labels.level(axis, each) for each in levels_of(table[axis].dropna())]
        for axis in tables.design.axes
        if axis not in ("problem", "name", "path", "scale", "root_seed")
    }
    switches = [axis for axis, own in levels.items() if set(own) == {"yes", "no"}]
    varied = [axis for axis, own in levels.items() if len(own) > 1 and axis not in switches]
    if varied:
        yield f"We varied {'; '.join(f'{labels.of(a)} over {joined(levels[a])}' for a in varied)}."
    if switches:
        yield f"All was run with and without {joined(map(labels.of, switches))}."
    fixed = {axis: own[0] for axis, own in levels.items() if len(own) == 1}
    fixed |= {name: labels.level(name, value) for name, value in _fixed_settings(tables)}
    if fixed:
        settings = joined(f"{labels.of(name)} to {text}" for name, text in fixed.items())
        yield f"We set {settings}, and left all else at its default."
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


def _fixed_settings(tables: StudyTables) -> Iterator[tuple[str, Setting]]:
    """Yield each argument that is not its default and is no axis, once."""
    seen = set(tables.design.axes)
    shipped = {
        f"{path.stem}.{name}": value
        for path in (CONF / "selectors").glob("*.yaml")
        if path.stem in tables.labels.selectors
        for name, value in flatten(yaml.safe_load(path.read_bytes()))
    }
    for cell in tables.study.cells:
        nodes = {
            "": (cell.source.generator or {}) | cell.source.perturb,
            f"{cell.selector.name}.": cell.selector.node,
            "classifier.": cell.classifier.node if cell.classifier else {},
        }
        for prefix, node in nodes.items():
            for name, value in flatten(node, prefix):
                if name not in seen and (name, value) not in shipped.items():
                    seen.add(name)
                    yield name, value


def _selection(tables: StudyTables) -> Iterator[str]:
    cells, design = tables.study.cells, tables.design
    selectors = [name for name in design.series if name not in design.controls]
    labels, terms = tables.labels, tables.labels.selectors.values()
    ks = _either(map(str, sorted({k for cell in cells for k in cell.ks})))
    yield (
        f"We ranked the features with {counted(len(terms), 'method')} and kept the top k = {ks}, "
        "breaking ties at random."
    )
    for term in terms:
        is_described = term.meaning.partition(" ")[0].rstrip(",").endswith("s")  # As in "Scores".
        yield f"{_cited(term)} {'' if is_described else 'is '}{_clause(term.meaning)}."
    survival = design.cells[[cell.source.outcome is SURVIVAL for cell in cells]].drop_duplicates(
        "selector"
    )
    if indirect := [
        labels.series(row.selector)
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
    labels = tables.labels
    for name in filter(tables.has, ("recall", "exact_recovery")):
        yield f"{capitalised(labels.of(name))} is {_clause(labels.term(name).meaning)}."
    if tables.has("reference_stability"):
        references = dict.fromkeys(cell.reference.name for cell in cells if cell.reference)
        yield (
            "Reference stability is the measure of Nogueira et al. (2018) between the "
            f"top k and that of a separate fit on a clean dataset, {joined(references)}."
        )
    if measured := [name for name in tables.study.stability if tables.has(name)]:
        cited = (_cited(labels.term(name)) for name in measured)
        yield f"Stability over resamples was measured by {joined(cited)}."
    if shuffled := next(filter(None, (cell.shuffled_cell for cell in cells)), None):
        yield (
            f"Its level of chance is the mean over {counted(shuffled.replicates, 'shuffle')} "
            "of the labels, "
            f"each with {shuffled.resampling.count} resamples."
        )
    for metric in tables.metrics:
        models = (_classifier(cell) for cell in cells if metric in cell.source.outcome.metrics)
        yield (
            f"{capitalised(labels.of(metric))} is that of {joined(dict.fromkeys(models))}, "
            "trained on the standardised top k and tested on samples that the selector never saw: "
            f"{' or '.join(dict.fromkeys(_test_rows(tables)))}."
        )
    if metrics := {m: None for cell in cells if cell.classifier for m in cell.classifier.metrics}:
        names = joined(dict.fromkeys(labels.of(metric.column) for metric in metrics))
        positive = joined(dict.fromkeys(m.positive_class for m in metrics if m.positive_class))
        yield f"It was also scored by {names}" + (
            f", with {positive} as the positive class." if positive else "."
        )
    if (control := tables.chance_control) and not tables.main["is_real"].all():
        yield f"On simulated data, the level of chance is that of {labels.series(control)}."


def _intervals(tables: StudyTables) -> Iterator[str]:
    cells = tables.study.cells
    if tables.study.summary is not None:  # Its intervals are its own.
        return
    kinds = set(tables.main["intervals"])
    if OVER_REPLICATES in kinds and tables.study.intervals == "t":
        yield "Means are given with Student's 95% t intervals over replicates."
    elif OVER_REPLICATES in kinds:
        yield (
            "Means are given with 95% t intervals over replicates, widened towards the bounds of "
            "each score to allow for rare replicates that the sample may have missed."
        )
        if tables.has("exact_recovery"):
            yield "Exact recovery on one dataset has the interval of Clopper and Pearson (1934)."
    if CONDITIONAL in kinds:
        yield (
            "The 95% intervals of stability are conditional on the dataset: those of "
            "Nogueira et al. (2018) from 50 "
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
    if cell.classifier is None:
        return f"no {kind}"
    name = cell.classifier.name.replace("_", " ").replace("svm", "SVM")
    return f"the {name} {kind}"


def _cited(term: Term) -> str:
    citation = term.source.replace(" (", ", ").removesuffix(")")
    return f"{term.label} ({citation})" if citation else term.label
