"""Each stabiliser against the selector that it wraps."""

from typing import NamedTuple

from simbench.analysis.study_tables import StudyTables
from simbench.stats.comparison import Comparison
from simbench.stats.estimate import Estimate
from simbench.stats.intervals import t_estimate


class Remedy(NamedTuple):
    """Paired changes from the plain selector. Those of one measure hold together."""

    name: str
    base: str
    stability: Estimate
    recall: Estimate
    times_as_slow: float
    has_evidence: bool


def compare_remedies(tables: StudyTables) -> list[Remedy]:
    table, factors = tables.simulated_replicates, tables.design.factors
    stability, recall = (
        Comparison.of(table, m, factors) for m in (tables.main_stability, "recall")
    )
    if stability is None or recall is None:
        return []
    bases = {r: base for r, base in _bases(tables).items() if {r, base} <= set(stability.means)}
    seconds = table.groupby("series")["seconds"].mean()

    def change(of: Comparison, remedy: str) -> Estimate:
        return t_estimate(of.means[remedy] - of.means[bases[remedy]], of.step, len(bases))

    return [
        Remedy(
            name,
            base,
            change(stability, name),
            change(recall, name),
            seconds[name] / seconds[base],
            stability.is_enough,
        )
        for name, base in bases.items()
    ]


def _bases(tables: StudyTables) -> dict[str, str]:
    """Return, for each stabiliser, the first selector within it that was also run alone."""
    labels = tables.design.cells["series"]
    nodes = {
        label: cell.selector.node
        for label, cell in zip(labels, tables.study.cells, strict=True)
        if cell.selector.promised_fdr is None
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
