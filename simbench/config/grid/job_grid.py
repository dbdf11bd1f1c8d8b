"""The grid of one job: its datasets, by its ways of sampling, by its selectors."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import product
from typing import Any

from simbench.analysis.columns import SHADOWED_SETTINGS
from simbench.config.compose import HydraJob
from simbench.config.grid.cells import (
    SCHEME_COLUMNS,
    auto_k,
    check_sampling,
    make_cell,
    preprocessing_settings,
    preprocessing_steps,
    resampling_schemes,
    sizes_to_keep,
    try_preprocessing,
)
from simbench.config.grid.estimators import (
    Variant,
    check_outcome,
    classifier_variants,
    selector_variants,
)
from simbench.config.grid.metrics import DEFAULT_METRIC, metrics_of, with_metrics
from simbench.config.grid.preview import DatasetPreview
from simbench.config.grid.sources import DataPoint, Sources
from simbench.config.schema import Settings
from simbench.errors import InputError
from simbench.outcomes import Outcome
from simbench.plugins.fingerprint import Fingerprints
from simbench.study.design import Axis, levels_of
from simbench.study.model import Cell, EstimatorSpec, Source


class JobGrid:
    """One job's grid: checked on creation, and drawn only when its cells are asked for."""

    def __init__(
        self, job: HydraJob, settings: Settings, sources: Sources, fingerprints: Fingerprints
    ) -> None:
        self._job, self._settings = job, settings
        self._sources, self._fingerprints = sources, fingerprints
        data = dict(settings.data)
        self._steps, step_axes = preprocessing_steps(
            settings.preprocess, data.pop("scale", "raw"), fingerprints
        )
        self._points = list(sources.points(data, settings.perturb))
        self._selectors = list(selector_variants(settings.selectors, fingerprints))
        is_real = sources.is_real(self._points[0])
        self._schemes, scheme_axes = resampling_schemes(settings.resampling, is_real)

        #: The columns of the settings that were given as lists, even of one value.
        self.listed_columns = set(map(data_column, self._points[0].axes)) | step_axes | scheme_axes
        self.listed_columns |= {axis for variant in self._selectors for axis in variant.axes}
        n_fits = len(self._points) * len(self._steps) * len(self._selectors) * settings.replicates
        #: A lower bound that is known before any dataset is drawn.
        self.least_tasks = n_fits * sum(scheme.count for scheme in self._schemes)

    def axes(self) -> list[Axis]:
        """Return the axes that the user varied: those between the jobs, and this job's lists."""
        between_jobs = [tuple(filter(None, map(_column_of, keys))) for keys in self._job.axes]
        listed = self.listed_columns.union(*(map(data_column, p.axes) for p in self._points))
        within = [(name,) for name in sorted(listed) if len(levels_of(name, self.cells)) > 1]
        return between_jobs + within

    @cached_property
    def cells(self) -> list[Cell]:
        """The job's cells. Making them draws each dataset once."""
        seed = self._settings.seed
        previews = [self._sources.preview(p.node, p.perturb, p.like, seed) for p in self._points]
        if any(steps.adjust for steps in self._steps) and not any(p.has_nuisance for p in previews):
            raise InputError(
                "preprocess.adjust is on, but the data has no batch or covariates. Name them with "
                "data.batch or data.covariates."
            )
        self._settle_outcomes(previews)
        # The levels of one problem share their k, or its curves would compare unlike things.
        widths: dict[Any, list[int]] = defaultdict(list)
        for point, preview in zip(self._points, previews, strict=True):
            widths[point.settings["problem"]] += [
                s.n_kept(preview.source.shape[1]) for s in self._steps
            ]
        cells: list[Cell] = []
        for point, preview in zip(self._points, previews, strict=True):
            k = self._settings.k
            if k == "auto" and not preview.n_relevant:
                k = auto_k(min(widths[point.settings["problem"]]))
            cells += self._cells_on(point, preview, k)
        return cells

    def _settle_outcomes(self, previews: list[DatasetPreview]) -> None:
        """Check the selectors against each kind of outcome, and choose its models and metrics."""
        settings, typed = self._settings, self._job.typed
        sources = {preview.outcome: preview.source for preview in previews}
        has_classes = any(outcome.has_classes for outcome in sources)
        if "complexity" in typed and settings.complexity and not has_classes:
            raise InputError(
                "Complexity is measured on classes, which this data lacks. Leave it out."
            )
        self._metrics = metrics_of(settings.metrics, set(sources), self._fingerprints)
        is_asked = bool(settings.metrics) and (
            settings.metrics != [DEFAULT_METRIC] or "metrics" in typed
        )
        self._classifiers: dict[Outcome, list[Variant | None]] = {}
        for outcome, source in sources.items():
            check_outcome({each.method.name: each.outcomes for each in self._selectors}, source)
            variants = self._classifiers[outcome] = classifier_variants(
                settings.classifier,
                self._job.choices["classifier"],
                source.is_real or is_asked,
                outcome,
                self._fingerprints,
            )
            if is_asked and settings.metrics != [DEFAULT_METRIC] and variants == [None]:
                raise InputError("metrics need a classifier to test. Add classifier=default.")
            self.listed_columns |= {
                axis for variant in filter(None, variants) for axis in variant.axes
            }

    def _cells_on(self, point: DataPoint, preview: DatasetPreview, k: Any) -> Iterator[Cell]:
        """Yield a dataset's cells: each preprocessing, scheme, classifier and selector."""
        settings, first = self._settings, self._settings.first_replicate
        caveats = self._sources.caveats(point, self._steps)
        preview = replace(preview, source=replace(preview.source, caveats=caveats))
        reference = self._reference(point)
        self._try_preprocessing(preview, k)
        data_settings = {data_column(name): value for name, value in point.settings.items()}
        for steps, (scheme, scheme_settings) in product(self._steps, self._schemes.items()):
            check_sampling(preview, scheme, steps)
            if preview.source.is_real and scheme.method == "none" and not preview.has_held_out:
                classifiers: list[Variant | None] = [None]  # No row is left to test on.
            else:
                classifiers = self._classifiers[preview.outcome]
            shared = data_settings | preprocessing_settings(steps) | scheme_settings
            shared["root_seed"] = settings.seed
            for classifier, selector in product(classifiers, self._selectors):
                classifier_settings = classifier.settings if classifier else {}
                cell = make_cell(
                    preview,
                    selector.method_for(preview),
                    scheme,
                    steps,
                    k=k,
                    k_curve=settings.k_curve,
                    shuffles=settings.shuffles,
                    classifier=self._with_metrics(classifier, preview),
                    reference=reference,
                    seed=settings.seed,
                    settings=shared | classifier_settings | selector.settings,
                )
                yield cell.with_replicates(range(first, first + settings.replicates))

    def _reference(self, point: DataPoint) -> Source | None:
        """Return the source of a dataset's clean reference, if it has one."""
        if point.reference is None:
            return None
        try:
            return self._sources.preview(
                point.reference, {}, point.like, self._settings.seed
            ).source
        except InputError as error:
            raise InputError(
                f"The clean reference cannot be made. {error} Its settings are under "
                "data.reference; data.reference=null does without it."
            ) from None

    def _try_preprocessing(self, preview: DatasetPreview, k: Any) -> None:
        """Try each preprocessing on the dataset, unless the preview shows all that could fail."""
        for steps in self._steps:
            if replace(steps, log=False, prefilter=None).changes_values:
                dataset = self._sources.draw(preview.source, self._settings.seed)
                largest_k = sizes_to_keep(k, preview, steps)[-1]
                try_preprocessing(dataset, preview.source.name, steps, largest_k)

    def _with_metrics(
        self, classifier: Variant | None, preview: DatasetPreview
    ) -> EstimatorSpec | None:
        """Return the classifier with the metrics of a dataset's outcome."""
        if classifier is None:
            return None
        metrics = self._metrics[preview.outcome]
        return with_metrics(classifier.method, metrics, self._settings.positive_class, preview)


def data_column(parameter: str) -> str:
    """Return the column of a generator's parameter, prefixed if a result has that name."""
    return f"data.{parameter}" if parameter in SHADOWED_SETTINGS else parameter


def _column_of(key: str) -> str | None:
    """Return the column of the tables that a config key sets, or None if it sets none."""
    match key.split("."):
        case ["seed"]:
            return "root_seed"
        case ["classifier", *_] | ["resampling"]:
            return key
        case ["resampling", name]:
            return SCHEME_COLUMNS.get(name, name)
        case ["preprocess", name, *_]:
            return name
        case ["data" | "perturb", *path] if path:
            return data_column(".".join(path))
        case ["selectors", *path] if path:
            return ".".join(path)
    return None
