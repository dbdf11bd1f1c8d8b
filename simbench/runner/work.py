"""Do one job: fit a selector and test its selection, or describe a dataset."""

import warnings
from itertools import groupby
from operator import itemgetter
from typing import Any

import numpy as np
from numba.core import event

from simbench.runner.accuracy import balanced_accuracies
from simbench.runner.clock import Clock
from simbench.runner.components import build_method, seed_globals
from simbench.runner.describe import describe
from simbench.runner.plan import DescribeJob, FitJob, Job, Task
from simbench.runner.records import Fit, Outcome, pack, unpack
from simbench.runner.samples import Sample, Sampler, Tables
from simbench.runner.study import Method
from simbench.seeds import stream
from simbench.selectors.adapter import as_selector

MAX_MESSAGE = 2000


def failure(job: Job, status: str, reason: str) -> Outcome:
    """Return the outcome of a job that produced nothing."""
    if isinstance(job, DescribeJob):
        return Outcome(job.key, error=reason)
    fit = Fit(status, reason) if job.stored_order is None else None
    return Outcome(job.task.key, fit, error=reason)


class Workbench:
    """Does jobs one after another, and keeps what neighbouring jobs share."""

    def __init__(self, tables: Tables, clock: Clock) -> None:
        self._sampler = Sampler(tables)
        self._clock = clock
        self._built: dict[str, Any] = {}

    def do(self, job: Job) -> Outcome:
        """Return a job's outcome, which holds the reason if the job raised."""
        try:
            with event.install_listener("numba:compiler_lock", self._clock):
                if isinstance(job, FitJob):
                    return self._fit_and_test(job)
                self._clock.restart()
                dataset, held_out = self._sampler.split(job.cell, job.replicate)
                self._clock.stop()  # The limit is for users' code, not for our own measures.
                return Outcome(job.key, description=describe(dataset, held_out, job).to_bytes())
        except (Exception, SystemExit) as error:
            return failure(job, "failed", _reason(error))
        finally:
            self._clock.stop()

    def _build(self, method: Method) -> Any:
        if method.key not in self._built:
            self._built[method.key] = build_method(method)
        return self._built[method.key]

    def _fit_and_test(self, job: FitJob) -> Outcome:
        task, seed = job.task, job.task.seed
        # Built before the clock starts, since the first build imports a plug-in's modules.
        for method in (task.cell.selector, *(classifier for classifier, _ in job.accuracies)):
            self._build(method)
        self._clock.restart()
        sample = self._sampler.sample(
            task.cell, task.replicate, task.resample, tested=bool(job.accuracies)
        )
        outcome = Outcome(task.key)
        if job.stored_order is None:
            outcome.fit = self._fit(task, sample, seed)
        order = unpack(job.stored_order or (outcome.fit and outcome.fit.order) or b"")
        try:
            for classifier, wanted in groupby(job.accuracies, itemgetter(0)):
                ks = [k for _, k in wanted]
                values = balanced_accuracies(self._build(classifier), sample, order, ks, seed)
                for k in ks:
                    self._clock.restart()
                    outcome.accuracies.append((classifier.key, k, next(values)))
        except Exception as error:
            outcome.error = f"The classifier failed. {_reason(error)}"
        return outcome

    def _fit(self, task: Task, sample: Sample, seed: int) -> Fit:
        # Any k serves a fit that does not depend on it; a fixed one keeps it the same for all.
        selector = as_selector(self._build(task.cell.selector), task.k or 1, seed)
        train = sample.train
        seed_globals(seed)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            self._clock.restart()
            selector.fit(train.X, train.y, train.groups)
            seconds = self._clock.seconds()
        noteworthy = (
            str(warning.message)
            for warning in caught
            if not issubclass(warning.category, DeprecationWarning | ResourceWarning)
        )
        message = " | ".join(dict.fromkeys(noteworthy))[:MAX_MESSAGE]

        order = np.empty_like(selector.ranking_)
        order[selector.ranking_ - 1] = np.arange(len(order))
        scores, n_by_lot = selector.scores_, selector.n_by_lot_
        support = selector.natural_support_
        natural = None if support is None else np.flatnonzero(support)
        if sample.kept is not None:
            dropped = stream(seed).permutation(np.delete(np.arange(sample.n_features), sample.kept))
            order = np.append(sample.kept[order], dropped)
            n_by_lot = np.append(n_by_lot, np.arange(1, len(dropped) + 1))
            natural = None if natural is None else sample.kept[natural]
            scores = np.full(sample.n_features, np.nan)
            scores[sample.kept] = selector.scores_
        arrays = (order, scores.astype(np.float64), n_by_lot, natural)
        return Fit("ok", message, seconds, *(None if a is None else pack(a) for a in arrays))


def _reason(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"[:MAX_MESSAGE]
