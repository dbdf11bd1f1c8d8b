"""All of a study's tables, labelled, each computed when it is first needed."""

from collections.abc import Mapping
from copy import copy
from functools import cached_property

import pandas as pd

from simbench.analysis.columns import ALWAYS_IN_RUNS, RUN_COLUMNS, RUN_NAMES, difficulty_columns
from simbench.analysis.difficulty import difficulty
from simbench.analysis.labels import Labels
from simbench.analysis.own_measures import measures_in, metric_columns
from simbench.analysis.provenance import versions_used
from simbench.analysis.scoring import ScoredFits, score_fits
from simbench.analysis.signature import Signatures
from simbench.analysis.store_reader import task_data_of
from simbench.analysis.summary import by_replicate, summarise
from simbench.data.dataset import Dataset
from simbench.errors import InputError, suggest
from simbench.store.database import Store
from simbench.study.design import Design
from simbench.study.model import Cell, Study
from simbench.study.nodes import build, shipped_target
from simbench.study.plugins import plugins_importable
from simbench.study.tasks import all_tasks, descriptions_of

PUBLIC_TABLES = ("runs", "summary", "datasets", "features", "signature")
_INTERNAL = ["cell", "column", "is_asked", "reference_is_truth", "n_true"]


class StudyTables:
    """`runs`, `summary`, `features` and `datasets` are the users'; the rest feed the report."""

    def __init__(self, study: Study, store: Store) -> None:
        self.study, self.store = study, store
        self.design = Design(study)
        self.signatures = Signatures(study, store)
        self.measures = measures_in(study)
        self.labels = Labels(self.design, self.measures)

    @cached_property
    def scored(self) -> ScoredFits:
        return score_fits(self.study, self.store)

    @cached_property
    def versions(self) -> dict[str, list[str]]:
        """For each package, the versions that computed the stored results."""
        return versions_used(self.study, self.store)

    @cached_property
    def _by_replicate(self) -> pd.DataFrame:
        return by_replicate(self.study, self.scored)

    @cached_property
    def curves(self) -> pd.DataFrame:
        """A row per cell and k, for every size that was scored."""
        return self.design.labelled(summarise(self.study, self._by_replicate))

    @cached_property
    def main(self) -> pd.DataFrame:
        """A row per cell: of several k, the one nearest the truth's size, or else the largest."""
        asked = self.curves[self.curves["is_asked"]]
        n_true = asked["n_true"].fillna(0) if "n_true" in asked else 0 * asked["k"]
        distance = (asked["k"] - n_true).abs().where(n_true > 0, -asked["k"])
        return asked.loc[distance.groupby(asked["cell"]).idxmin()]

    @cached_property
    def replicates(self) -> pd.DataFrame:
        """A row per replicate of each row of `main`: the unit of all inference."""
        return self.replicates_of(self.main)

    def replicates_of(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Return a row per replicate of some rows of `curves`."""
        table = self._by_replicate[~self._by_replicate["shuffled"]]
        return self.design.labelled(table.merge(rows[["cell", "k"]]))

    @property
    def simulated_replicates(self) -> pd.DataFrame:
        """The rows of `replicates` that selectors are compared on: no controls, no real data."""
        table = self.replicates
        return table[~table["is_control"] & ~table["is_real"]]

    @cached_property
    def runs(self) -> pd.DataFrame:
        tasks = self.scored.tasks
        asked = self.curves.loc[self.curves["is_asked"], ["cell", "k"]]
        tasks = tasks[~tasks["shuffled"]].merge(asked)
        tasks = self.design.labelled(tasks.sort_values(["cell", "replicate", "resample", "k"]))
        ours = [name for name in RUN_COLUMNS if name in ALWAYS_IN_RUNS or name in tasks]
        ours += [name for name in metric_columns(self.study) if name not in ours]
        columns = ["task", "seed", "k", "dataset", *self.design.axes, *ours]
        return tasks.reindex(columns=columns).rename(columns=RUN_NAMES).reset_index(drop=True)

    @cached_property
    def summary(self) -> pd.DataFrame:
        if self.study.summary is not None:
            with plugins_importable(self.study.plugin_dirs):
                return build(self.study.summary)(self)
        return self._public(self.curves[self.curves["is_asked"]], ["selector", "k"])

    @cached_property
    def features(self) -> pd.DataFrame:
        if self.scored.features.empty:
            return pd.DataFrame()
        return self._public(
            self.design.labelled(self.scored.features.drop(columns="null_frequency")),
            ["selector", "k"],
        )

    @cached_property
    def signature_by_cell(self) -> pd.DataFrame:
        return self.signatures.table(self.scored.features)

    @cached_property
    def signature(self) -> pd.DataFrame:
        if self.signature_by_cell.empty:
            return pd.DataFrame()
        return self._public(self.design.labelled(self.signature_by_cell), ["selector", "k"])

    @cached_property
    def dataset_facts(self) -> pd.DataFrame:
        """A row per dataset and replicate."""
        facts = self.scored.facts.astype({"cell": int})
        return self.design.labelled(facts.assign(difficulty=difficulty(facts)))

    @cached_property
    def datasets(self) -> pd.DataFrame:
        table = self._public(self.dataset_facts, ["replicate"])
        # A selector's own settings say nothing of the data.
        own = [axis for axis in self.design.axes if "." in axis and not axis.startswith("data.")]
        return table.drop(columns=[*own, "n_tested", "n_tested_fewest"], errors="ignore")

    def _public(self, table: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
        first = ["dataset", *self.design.axes, *keys]
        hidden = {*first, *_INTERNAL, *self.design.cells.columns}
        if "solved_sigma" in table and "sigma" in table and table["sigma"].notna().all():
            hidden.add("solved_sigma")
        return table[first + [name for name in table if name not in hidden]].reset_index(drop=True)

    def with_own_copies(self) -> "StudyTables":
        """Return the same tables, with the public ones copied so that they may be changed."""
        twin = copy(self)
        vars(twin).update({name: getattr(self, name).copy() for name in PUBLIC_TABLES})
        return twin

    def with_labels(self, chosen: Mapping[str, str]) -> "StudyTables":
        """Return the same tables, with the user's own names for selectors and columns."""
        known = [*self.labels.selectors, *self.design.axes, *self.design.factors, "k", "dataset"]
        known += filter(self.has, [*self.measures, *self.complexity_columns])
        for name in (name for name in chosen if name not in known):
            raise InputError(
                f"There is a label for {name!r}, but this study has no such selector, axis or "
                f"measure. {suggest(name, known)}"
            )
        twin = copy(self)
        twin.labels = Labels(self.design, self.measures, chosen)
        return twin

    def draw(self, cell: Cell, replicate: int = 0) -> Dataset:
        """Return the training rows of a replicate's dataset, drawn anew."""
        with task_data_of(self.study, self.store, cell) as cache:
            return cache.split(cell, replicate)[0]

    def selector_trait(self, series: str, name: str) -> str:
        """Return what one of our own selectors declares about itself, or else empty text."""
        labels = self.design.cells["series"]
        selector = self.study.cells[labels.index[labels == series][0]].selector
        target = selector.instance or shipped_target(selector.node)
        return str(getattr(target, name, ""))

    def has(self, measure: str) -> bool:
        """Whether any cell has a value for a measure."""
        return measure in self.main and bool(self.main[measure].notna().any())

    @property
    def main_stability(self) -> str:
        """The stability that selectors are compared on: over resamples, where there are any."""
        return "nogueira" if self.has("nogueira") else "reference_stability"

    @property
    def main_measure(self) -> str:
        """What a selector is judged by first: its recall, where there is a truth."""
        return "recall" if self.has("recall") else self.main_stability

    @property
    def metrics(self) -> list[str]:
        """The first metric of each outcome of the study, where a model gave it values."""
        firsts = (cell.source.outcome.metrics[0] for cell in self.study.cells)
        return list(filter(self.has, dict.fromkeys(firsts)))

    @cached_property
    def chance_control(self) -> str | None:
        """The control whose scores are the level of chance on simulated data, if it was run."""
        controls = self.design.controls
        return next((name for name in controls if self.selector_trait(name, "_is_chance")), None)

    @property
    def has_promise(self) -> bool:
        return self.has("promised_fdr") or self.has("promised_false_positives")

    @property
    def complexity_columns(self) -> list[str]:
        return [name for name in difficulty_columns(self.study) if self.has(name)]

    @cached_property
    def failures(self) -> pd.DataFrame:
        """A row per job of this study whose last try went wrong, reference fits and all."""
        errors = self.store.errors()
        rows = {}
        if errors:
            for task in all_tasks(self.study):
                if task.key in errors:
                    role = "" if task.cell.purpose == "study" else f" ({task.cell.purpose})"
                    what = task.cell.selector.name + role
                    rows[task.key] = task.cell.source.name, what, errors[task.key]
            for cell in self.study.planned_cells():
                for job in descriptions_of(self.study, cell):
                    if job.key in errors:
                        rows[job.key] = cell.source.name, "the data", errors[job.key]
        return pd.DataFrame(
            [(key, *row) for key, row in rows.items()],
            columns=["task", "dataset", "selector", "message"],
        )
