"""The signature of each dataset's most stable selector, in words, a table and figures."""

from collections.abc import Iterator

import pandas as pd

from simbench.analysis.study_tables import StudyTables
from simbench.phrases import Term, counted, joined
from simbench.report.charts import Chart
from simbench.report.content import Table, estimates
from simbench.report.signature_charts import roc_chart, signature_chart
from simbench.study.model import Study

MAX_ROWS, MAX_DRAWN = 20, 6
EFFECTS = {
    "classes": "the gap between the classes, in standard deviations",
    "continuous": "the absolute correlation with the outcome",
    "survival": "the absolute log hazard ratio for one standard deviation",
}
#: A title, and a row of the summary.
Chosen = tuple[str, pd.Series]


def _features_of(tables: StudyTables, row: pd.Series) -> pd.DataFrame:
    table = tables.signature_by_cell
    return table[(table["cell"] == row["cell"]) & (table["k"] == row["k"])]


def _rule(study: Study) -> str:
    return (
        f"is kept in at least {study.min_frequency:.0%} of the resamples and has a q-value of at "
        f"most {study.error_rate:g}"
    )


def signature_terms(study: Study) -> list[Term]:
    return [
        Term("signature", f"The features to report: each {_rule(study)}"),
        Term("q-value", "The share of false discoveries among features that are at least as clear"),
    ]


def members_of(tables: StudyTables, row: pd.Series) -> pd.Series:
    return _features_of(tables, row).query("in_signature")["feature"]


def signature_in_words(tables: StudyTables, title: str, row: pd.Series) -> str:
    members, selector = members_of(tables, row), tables.labels.series(row["series"])
    if members.empty:
        reason = f"no feature of {selector} {_rule(tables.study)}"
        return f"On {title} there is no signature: {reason}."
    return (
        f"On {title}, the signature of {selector} has {counted(len(members), 'feature')}, led "
        f"by {joined(members.head(3))}."
    )


def signature_methods(study: Study) -> str:
    has_times = any(cell.source.outcome.name == "survival" for cell in study.cells)
    residuals = ", with martingale residuals for survival times" if has_times else ""
    return (
        f"A feature is in a selector's signature if it {_rule(study)}. The q-values are from the "
        f"moderated t or F (Smyth, 2004) on all training samples{residuals}, allowing for any "
        "batch, covariates and groups: those of Benjamini and Hochberg (1995), or those from "
        "shuffled labels where these are larger. Stability was tested against chance by the share "
        "of shuffles that reach it."
    )


def signature_parts(tables: StudyTables, chosen: list[Chosen]) -> Iterator[Table | Chart]:
    if not chosen:
        return
    outcome = tables.study.cells[chosen[0][1]["cell"]].source.outcome_name
    tops = [
        _features_of(tables, row)
        .head(MAX_ROWS)
        .assign(dataset=title, selector=tables.labels.series(row["series"]))
        for title, row in chosen
    ]
    top = pd.concat(tops)
    rows = top[["dataset", "selector", "feature"][0 if len(tops) > 1 else 2 :]].assign(
        **{"in signature": top["in_signature"].map({True: "yes", False: "no"})},
        **{"frequency (top k)": estimates(top, "frequency")},
        **{"by chance": estimates(top, "null_frequency")},
        effect=estimates(top, "effect"),
        direction=top["direction"].fillna(""),
        **{"q-value": top["q_value"]},
    )
    caption = (
        "The first features of the most stable selector, and how often each was in its top k. By "
        "chance is that frequency for the feature in the same place when the labels are shuffled. "
        f"The effect is {EFFECTS[outcome]}. signature.csv has every selector."
    )
    yield Table("features", caption, rows, is_folded=len(tops) > 1, formats={"q-value": ".2g"})
    for number, ((title, row), own) in enumerate(zip(chosen, tops, strict=True), 1):
        if names := own.query("in_signature")["feature"].head(MAX_DRAWN).tolist():
            dataset = tables.signatures.whole_dataset(
                tables.study.cells[row["cell"]], adjusted=True
            )
            name = "signature" if number == 1 else f"signature_{number}"
            yield signature_chart(name, f"{title}, {own['selector'].iloc[0]}", dataset, names)
    yield from roc_chart(tables, chosen)
