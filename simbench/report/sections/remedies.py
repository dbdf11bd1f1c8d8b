"""Each stabiliser against the selector that it wraps."""

from collections.abc import Iterator

import pandas as pd

from simbench.analysis.labels import Labels
from simbench.analysis.remedies import Remedy, compare_remedies
from simbench.analysis.results import Results, tables_of
from simbench.phrases import joined
from simbench.report.content import Finding, Section, Table
from simbench.stats.estimate import Estimate

VERDICTS = {1: "raises stability", -1: "lowers stability", 0: "no change shown"}


def remedies(results: Results) -> Section | None:
    tables = tables_of(results)
    labels, found = tables.labels, compare_remedies(tables)
    if not found:
        return None
    stability, recall = (
        f"change in {labels.heading(m)}" for m in (tables.main_stability, "recall")
    )
    has_evidence = all(each.has_evidence for each in found)

    def shown(change: Estimate) -> Estimate:
        return change if has_evidence else Estimate(change.value)

    rows = pd.DataFrame(
        {
            "selector": labels.series(each.name),
            "against": labels.series(each.base),
            stability: shown(each.stability),
            recall: shown(each.recall),
            "times as slow": each.times_as_slow,
        }
        for each in found
    )
    caption = "Each stabiliser's change from the plain selector, averaged over the datasets."
    formats = {stability: "+.2f", recall: "+.2f", "times as slow": ".1f"}
    if not has_evidence:
        return Section(
            "Remedies for an unstable top k", [Table("remedies", caption, rows, formats=formats)]
        )
    rows.insert(2, "verdict", [VERDICTS[_direction(each.stability)] for each in found])
    table = Table(
        "remedies", f"{caption} A column's 95% intervals hold together.", rows, formats=formats
    )
    methods = (
        "Each stabiliser was compared with the selector that it wraps by paired differences "
        "within replicates, with t intervals and Bonferroni's correction."
    )
    finding = Finding(" ".join(_tally(labels, found)), table)
    return Section("Remedies for an unstable top k", [table], [finding], methods=[methods])


def _direction(change: Estimate) -> int:
    return int(change.low > 0) - int(change.high < 0)


def _tally(labels: Labels, found: list[Remedy]) -> Iterator[str]:
    for direction, verb in ((1, "raised"), (-1, "lowered")):
        changes = [
            f"{labels.series(each.name)} ({each.stability.value:+.2f})"
            for each in found
            if _direction(each.stability) == direction
        ]
        if changes:
            yield f"Against the plain selector, stability is {verb} by {joined(changes)}."
    if rest := [each.name for each in found if not _direction(each.stability)]:
        yield f"No change in stability is shown for {joined(labels.of_series(rest))}."
