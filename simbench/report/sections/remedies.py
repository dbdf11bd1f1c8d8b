"""Each stabiliser against the selector that it wraps."""

import pandas as pd

from simbench.analysis.columns import in_words
from simbench.analysis.study_tables import StudyTables
from simbench.phrases import joined
from simbench.report.content import NOT_ENOUGH, Section, Table
from simbench.stats.comparison import Comparison
from simbench.stats.intervals import t_estimate


def remedies_section(tables: StudyTables) -> Section:
    """Say whether each remedy raises stability, and what it costs in recovery and time."""
    section, table, bases = Section("Remedies"), tables.simulated_replicates, _bases(tables)
    stability = tables.main_stability
    steadiness, recovery = (
        Comparison.of(table, measure, tables.design.factors) for measure in (stability, "recall")
    )
    if steadiness is None or recovery is None:
        return section
    bases = {r: base for r, base in bases.items() if {r, base} <= set(steadiness.means.columns)}
    if not bases:
        return section

    seconds = table.groupby("series")["seconds"].mean()
    rows = []
    verdicts: dict[str, list[str]] = {}
    for remedy, base in bases.items():
        steadier, found = (
            t_estimate(each.means[remedy] - each.means[base], each.step, len(bases))
            for each in (steadiness, recovery)
        )
        verdict = "no change shown"
        if steadier.low * steadier.high > 0:
            verdict = "raises stability" if steadier.low > 0 else "lowers stability"
        verdict = verdict if steadiness.is_enough else NOT_ENOUGH
        verdicts.setdefault(verdict, []).append(f"{remedy} ({steadier.value:+.2f})")
        slower = f"{seconds[remedy] / seconds[base]:.0f}"
        rows.append((remedy, base, verdict, steadier.show("+.3f"), found.show("+.3f"), slower))
    columns = ["remedy", "against", "verdict", in_words(stability), "recall", "times as slow"]
    caption = "Paired changes from the plain selector. A column's 95% intervals hold together."
    section.parts.append(Table("remedies", caption, pd.DataFrame(rows, columns=columns)))
    tally = (f"{verdict.capitalize()}: {joined(names)}." for verdict, names in verdicts.items())
    section.findings.append(
        "The remedies, against the selector that they wrap, averaged over the datasets. "
        + " ".join(tally)
    )
    return section


def _bases(tables: StudyTables) -> dict[str, str]:
    """Return, for each stabiliser, the first selector within it that was also run alone."""
    labels = tables.design.cells["series"]
    nodes = {
        label: cell.selector.node for label, cell in zip(labels, tables.study.cells, strict=True)
    }
    bases = {}
    for label, node in nodes.items():
        wrapped = [node.get("selector"), *(node.get("selectors") or [])]
        alone = [
            other for inner in wrapped for other, its_node in nodes.items() if its_node == inner
        ]
        if alone:
            bases[label] = alone[0]
    return bases
