"""Each stabiliser against the selector that it wraps."""

import pandas as pd

from simbench.analysis.columns import label_of
from simbench.analysis.remedies import compare_remedies
from simbench.analysis.results import Results, tables_of
from simbench.phrases import joined
from simbench.report.content import NOT_ENOUGH, Section, Table


def remedies(results: Results) -> Section | None:
    tables = tables_of(results)
    rows = []
    verdicts: dict[str, list[str]] = {}
    for name, base, stability, recall, times_as_slow, has_evidence in compare_remedies(tables):
        verdict = "no change shown"
        if stability.low * stability.high > 0:
            verdict = "raises stability" if stability.low > 0 else "lowers stability"
        verdict = verdict if has_evidence else NOT_ENOUGH
        verdicts.setdefault(verdict, []).append(f"{name} ({stability.value:+.2f})")
        changes = stability.show("+.3f"), recall.show("+.3f")
        rows.append((name, base, verdict, *changes, f"{times_as_slow:.0f}"))
    if not rows:
        return None
    measure = label_of(tables.main_stability)
    columns = ["remedy", "against", "verdict", measure, "recall", "times as slow"]
    caption = "Paired changes from the plain selector. A column's 95% intervals hold together."
    tally = (f"{verdict.capitalize()}: {joined(names)}." for verdict, names in verdicts.items())
    finding = "The remedies, against the selector that they wrap, averaged over the datasets. "
    table = Table("remedies", caption, pd.DataFrame(rows, columns=columns))
    methods = (
        "Each stabiliser was compared with the selector that it wraps by paired differences "
        "within replicates, with t intervals and Bonferroni's correction."
    )
    return Section("Remedies", [table], [finding + " ".join(tally)], methods=[methods])
