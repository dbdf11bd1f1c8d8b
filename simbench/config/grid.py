"""The grid of one job: its datasets, by its ways of sampling, by its selectors."""

from collections.abc import Iterator
from dataclasses import asdict
from itertools import product

from simbench.analysis.columns import RESULT_COLUMNS
from simbench.config.cells import check_sampling, make_cell, preprocessing_steps, resampling_schemes
from simbench.config.compose import Job
from simbench.config.fingerprint import Fingerprints
from simbench.config.methods import (
    DEFAULT_CLASSIFIER,
    Variant,
    classifier_variants,
    selector_variants,
)
from simbench.config.settings import Settings, Shuffles, make
from simbench.config.sources import DataPoint, Sources, is_reader
from simbench.errors import InputError
from simbench.runner.study import Cell


class JobGrid:
    """One job's grid: checked on creation, and drawn only when its cells are asked for."""

    def __init__(
        self, job: Job, settings: Settings, sources: Sources, prints: Fingerprints
    ) -> None:
        self._settings, self._sources = settings, sources
        data = dict(settings.data)
        self._steps, step_axes = preprocessing_steps(settings.preprocess, data.pop("scale", "raw"))
        self._points = list(sources.points(data, settings.perturb))
        self._selectors = list(selector_variants(settings.selectors, prints))
        self._shuffles = make(Shuffles, settings.shuffles, "shuffles.")
        is_real = is_reader(self._points[0].node)
        self._schemes, scheme_axes = resampling_schemes(settings.resampling, is_real)

        classifier, name = dict(settings.classifier), job.choices["classifier"]
        if (
            classifier.pop("auto", False)
            and "_target_" not in classifier
            and (is_real or classifier)
        ):
            classifier, name = DEFAULT_CLASSIFIER | classifier, "linear_svm"
        elif name in ("auto", "none") and classifier:
            name = str(classifier.get("_target_")).rpartition(".")[2]
        self._classifiers: list[Variant | None] = [None]
        if classifier:
            self._classifiers = list(classifier_variants(classifier, name, prints))

        variants = [*self._selectors, *filter(None, self._classifiers)]
        self.axes = {_column(axis) for axis in self._points[0].axes} | step_axes | scheme_axes
        self.axes |= {axis for variant in variants for axis in variant.axes}
        n_fits = len(self._points) * len(self._steps) * len(self._selectors) * settings.replicates
        self.least_tasks = n_fits * sum(scheme.count for scheme in self._schemes)

    def cells(self) -> Iterator[Cell]:
        for point in self._points:
            yield from self._cells_on(point)

    def _cells_on(self, point: DataPoint) -> Iterator[Cell]:
        settings = self._settings
        probe = self._sources.probe(point.node, point.perturb, point.like, settings.seed)
        reference = None
        if point.reference is not None:
            try:
                reference = self._sources.probe(
                    point.reference, {}, point.like, settings.seed
                ).source
            except InputError as error:
                raise InputError(
                    f"The clean reference cannot be made. {error} Its settings are under "
                    "data.reference; data.reference=null does without it."
                ) from None
        data_settings = {_column(name): value for name, value in point.settings.items()}
        for steps, (scheme, scheme_settings) in product(self._steps, self._schemes.items()):
            check_sampling(probe, scheme, steps)
            if probe.source.is_real and scheme.method == "none" and not probe.has_held_out:
                classifiers: list[Variant | None] = [None]  # No row is left to test on.
            else:
                classifiers = self._classifiers
            shared = data_settings | asdict(steps) | scheme_settings | {"root_seed": settings.seed}
            for classifier, selector in product(classifiers, self._selectors):
                yield make_cell(
                    probe,
                    selector.method,
                    scheme,
                    steps,
                    k=settings.k,
                    k_curve=settings.k_curve,
                    shuffles=self._shuffles,
                    classifier=classifier.method if classifier else None,
                    reference=reference,
                    seed=settings.seed,
                    replicates=settings.replicates,
                    settings=shared
                    | (classifier.settings if classifier else {})
                    | selector.settings,
                )


def _column(parameter: str) -> str:
    """Keep a generator's parameter from taking the column of a result."""
    return f"data.{parameter}" if parameter in RESULT_COLUMNS else parameter
