"""On real data: each dataset's most stable selector, with its signature and its ROC curves."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.metrics import roc_curve

from simbench.analysis.caveats import stability_at_chance
from simbench.analysis.scores import Scores
from simbench.analysis.signature import UNCHECKED
from simbench.analysis.standings import Standing, standings
from simbench.analysis.store_reader import task_data_of
from simbench.analysis.study_tables import StudyTables
from simbench.data.dataset import Dataset
from simbench.execution.accuracy import numbered, top_columns
from simbench.measures.prediction import confidences
from simbench.outcomes.classes import positive_class
from simbench.seeds import globals_restored, seed_globals, seeded
from simbench.selectors.adapter import transforming_part
from simbench.stats.effects import Relation
from simbench.store.records import unpack
from simbench.study.model import Cell, EstimatorSpec
from simbench.study.nodes import build_estimator
from simbench.study.tasks import tasks_of

MAX_CASES = 8
MAX_DRAWN_FEATURES = 6
MAX_FREQUENCY_DATASETS = 6
MAX_ROC_CURVES = 25
FALSE_POSITIVE_RATES = np.linspace(0, 1, 101)


@dataclass(frozen=True)
class RocCurves:
    """The ROC curves of the first resamples, on rows that no selector or classifier saw."""

    positive_class: str
    #: A row per resample, and a column for each of `FALSE_POSITIVE_RATES`.
    sensitivities: pd.DataFrame


@dataclass(frozen=True)
class MostStable:
    """The most stable selector on one dataset, under one choice of every other setting."""

    #: That dataset and those settings, in words.
    title: str
    #: The selector's row of `Scores.main`.
    row: pd.Series
    standing: Standing
    #: Its rows of signature.csv.
    features: pd.DataFrame
    #: The preprocessed training rows of the signature's first features, if it has any.
    first_features: Dataset | None
    roc: RocCurves | None
    #: What a reader of the signature must know, if anything.
    caveat: str

    @property
    def signature(self) -> list[str]:
        """The names of the features in the signature."""
        return self.features.loc[self.features["in_signature"], "feature"].tolist()


@dataclass(frozen=True)
class Frequencies:
    """How often one selector kept the features of one dataset; those never kept are left out."""

    series: str
    dataset: str
    n_features: int
    rows: pd.DataFrame


@dataclass(frozen=True)
class Signatures:
    """What the section `features` shows."""

    scores: Scores
    frequencies: list[Frequencies]
    #: At most `MAX_CASES`, and the number of those left out.
    cases: list[MostStable]
    n_other_cases: int
    #: A sentence for each dataset on which a selector is no more stable than chance.
    at_chance: list[str]
    #: By a dataset's name, why its features have no q-values.
    faults: dict[str, str]
    #: How stability goes with `metric` among the selectors of a dataset.
    relation: Relation | None
    metric: str


def find_signatures(tables: StudyTables) -> Signatures:
    """Find the most stable selector on each real dataset, and all that is shown of it."""
    scores = tables.scores
    table = scores.main[scores.main["is_real"] & ~scores.main["is_control"]]
    frequencies = _frequencies(tables, table[table["n_runs"] > 0])
    table = table.dropna(subset="nogueira") if scores.has("nogueira") else table.iloc[:0]
    metric = next(iter(scores.metrics), "accuracy")
    if table.empty:
        return Signatures(scores, frequencies, [], 0, [], {}, None, metric)

    # Selectors are compared only under one scheme, classifier and so on.
    by = ["dataset", *(f for f in tables.design.factors if f not in ("problem", "dataset"))]
    places = [rows for _, rows in table.groupby(by, sort=False, dropna=False)]
    found = standings(scores, "nogueira", by, table)
    cases = [_most_stable(tables, *each) for each in zip(places[:MAX_CASES], found, strict=False)]
    # Perturbed copies of one dataset are no new evidence, so they share a unit.
    files = [scores.study.cells[cell].source.table for cell in table["cell"]]
    relation = Relation.of(table.assign(file=files), "nogueira", metric, "file", by)
    return Signatures(
        scores,
        frequencies,
        cases,
        len(places) - len(cases),
        stability_at_chance(scores),
        tables.signature_finder.faults,
        relation,
        metric,
    )


def _rows_of(features: pd.DataFrame, row: pd.Series) -> pd.DataFrame:
    return features[(features["cell"] == row["cell"]) & (features["k"] == row["k"])]


def _frequencies(tables: StudyTables, table: pd.DataFrame) -> list[Frequencies]:
    """Return the frequencies on the first few datasets, series by series."""
    if tables.scored.features.empty:
        return []
    table = table.drop_duplicates(["dataset", "series"])
    table = table[table["dataset"].isin(table["dataset"].unique()[:MAX_FREQUENCY_DATASETS])]
    kept, found = tables.scored.features.query("frequency > 0"), []
    for series, rows in table.groupby("series", sort=False):
        for _, row in rows.iterrows():
            n_features = tables.scores.cell_of(row).source.shape[1]
            found.append(Frequencies(series, row["dataset"], n_features, _rows_of(kept, row)))
    return found


def _most_stable(tables: StudyTables, rows: pd.DataFrame, standing: Standing) -> MostStable:
    """Gather the signature of the leader among some rows of `Scores.main`."""
    title = tables.scores.labels.place(rows.iloc[0], standing.by)
    row = rows[rows["series"] == standing.ranked[0]].iloc[0]
    cell, features = tables.scores.cell_of(row), _rows_of(tables.signature_by_cell, row)
    first_features = None
    if names := features.loc[features["in_signature"], "feature"][:MAX_DRAWN_FEATURES].tolist():
        dataset = tables.signature_finder.whole_dataset(cell, adjusted=True)
        columns = [dataset.feature_names.index(n) for n in names if n in dataset.feature_names]
        first_features = dataset.take_columns(np.array(columns)) if columns else None
    roc = _roc(tables, cell, row["k"], title)
    caveat = UNCHECKED if cell.source.name in tables.signature_finder.unchecked else ""
    return MostStable(title, row, standing, features, first_features, roc, caveat)


def _roc(tables: StudyTables, cell: Cell, k: int, title: str) -> RocCurves | None:
    """Return the ROC curves of a cell's top k, if it has two classes and a classifier."""
    if cell.classifier is None or not cell.source.outcome.has_classes:
        return None
    dataset = tables.draw(cell)
    asked = next((metric.positive_class for metric in cell.classifier.metrics), None)
    positive = positive_class(dataset.outcome.summarise(dataset.y), asked, title)
    if not positive:
        return None
    try:
        curves = _sensitivities(tables, cell, cell.classifier, k, positive)
    except (ImportError, AttributeError):  # A plug-in is gone, or gives no confidences.
        return None
    return RocCurves(positive, curves) if len(curves) else None


def _sensitivities(
    tables: StudyTables, cell: Cell, classifier: EstimatorSpec, k: int, positive: str
) -> pd.DataFrame:
    """Train the classifier again on each stored top k, and return its ROC curve as a row."""
    fit_k = k if cell.selector.depends_on_k else None
    tasks = list(tasks_of(cell, fit_k, range(1)))[:MAX_ROC_CURVES]
    fits, curves = dict(tables.store.fits(task.key for task in tasks)), []
    with task_data_of(tables.study, tables.store, cell) as cache, globals_restored():
        # A pipeline's fitted steps are not stored, so its classifier cannot be trained again.
        if transforming_part(build_estimator(cell.selector)):
            return pd.DataFrame()
        for task in tasks:
            if task.key not in fits or not (order := fits[task.key].order):
                continue
            data = cache.task_data(cell, task.replicate, task.resample, tested=True)
            y, test_y = numbered(data, positive)
            if set(test_y.tolist()) == {0, 1}:
                X, test_X = top_columns(data, unpack(order), k)
                seed_globals(task.seed)
                model = seeded(clone(build_estimator(classifier)), task.seed).fit(X, y)
                false, true, _ = roc_curve(test_y, confidences(model, test_X)[:, 0])
                curves.append(np.interp(FALSE_POSITIVE_RATES, false, true))
    return pd.DataFrame(curves, columns=FALSE_POSITIVE_RATES)
