"""The names of all measures and the facts about them. It imports nothing heavy."""

from dataclasses import dataclass
from math import inf
from typing import Literal

Input = Literal["sets", "similar sets", "top lists", "rankings", "weights"]


@dataclass(frozen=True)
class Measure:
    """A stability measure. The function of the same name in its input's module computes it."""

    name: str
    input: Input
    lowest: float
    highest: float
    #: Whether selections made at random score 0 on average.
    corrected: bool
    source: str

    @property
    def range(self) -> str:
        """The bounds, in words."""
        if self.lowest == -inf:
            return "unbounded" if self.highest == inf else f"at most {self.highest:g}"
        if self.highest == inf:
            return f"at least {self.lowest:g}"
        return f"{self.lowest:g} to {self.highest:g}"


@dataclass(frozen=True)
class ComplexityMeasure:
    """A measure of how hard a classification problem is. Higher is harder."""

    name: str
    #: The module of `data_complexity` whose function `name.lower()` computes it.
    family: str
    description: str


_BOMMERT = "Bommert and Rahnenführer (2020)"
_KALOUSIS = "Kalousis et al. (2007)"

STABILITY_MEASURES: dict[str, Measure] = {
    measure.name: measure
    for measure in (
        Measure("nogueira", "sets", -1, 1, True, "Nogueira et al. (2018)"),
        Measure("davis", "sets", 0, 1, False, "Davis et al. (2006)"),
        Measure("dice", "sets", 0, 1, False, "Dice (1945)"),
        Measure("hamming", "sets", 0, 1, False, "Dunne et al. (2002)"),
        Measure("jaccard", "sets", 0, 1, False, "Jaccard (1901)"),
        Measure("kappa", "sets", -1, 1, True, "Cohen (1960)"),
        Measure("kuncheva", "sets", -1, 1, True, "Kuncheva (2007)"),
        Measure("lustgarten", "sets", -1, 1, True, "Lustgarten et al. (2009)"),
        Measure("novovicova", "sets", 0, 1, False, "Novovičová et al. (2009)"),
        Measure("ochiai", "sets", 0, 1, False, "Ochiai (1957)"),
        Measure("phi", "sets", -1, 1, True, "Nogueira and Brown (2016)"),
        Measure("somol", "sets", 0, 1, False, "Somol and Novovičová (2010)"),
        Measure("tanimoto", "sets", 0, 1, False, _KALOUSIS),
        Measure("unadjusted", "sets", -1, 1, True, _BOMMERT),
        Measure("wald", "sets", -inf, 1, True, "Wald et al. (2013)"),
        Measure("intersection_count", "similar sets", -inf, 1, True, _BOMMERT),
        Measure("intersection_greedy", "similar sets", -inf, 1, True, _BOMMERT),
        Measure("intersection_mbm", "similar sets", -inf, 1, True, _BOMMERT),
        Measure("intersection_mean", "similar sets", -inf, 1, True, _BOMMERT),
        Measure("sechidis", "similar sets", -inf, inf, False, "Sechidis et al. (2020)"),
        Measure("yu", "similar sets", -inf, 1, True, "Yu et al. (2012)"),
        Measure("zucknick", "similar sets", 0, 1, False, "Zucknick et al. (2008)"),
        Measure("canberra", "top lists", -inf, 1, True, "Jurman et al. (2008)"),
        Measure("footrule", "top lists", 0, 1, False, "Moulos et al. (2013)"),
        Measure("rank_biased_overlap", "top lists", 0, 1, False, "Webber et al. (2010)"),
        Measure("kendall", "rankings", -1, 1, True, "Kendall (1938)"),
        Measure("spearman", "rankings", -1, 1, True, _KALOUSIS),
        Measure("pearson", "weights", -1, 1, True, _KALOUSIS),
    )
}

COMPLEXITY_MEASURES: dict[str, ComplexityMeasure] = {
    name: ComplexityMeasure(name, family, description)
    for name, family, description in (
        ("F1", "overlap", "Class overlap on the best single feature, by Fisher's ratio"),
        ("F1v", "overlap", "Class overlap along the best direction, by Fisher's ratio"),
        ("F2", "overlap", "Volume of the box in which two classes overlap"),
        ("F3", "overlap", "Share of rows that the best single feature cannot separate"),
        ("F4", "overlap", "Share of rows that the features, used in turn, cannot separate"),
        ("L1", "linearity", "How far a linear SVM's errors lie from its boundary"),
        ("L2", "linearity", "Training error of a linear SVM"),
        ("L3", "linearity", "Error of a linear SVM on points between rows of one class"),
        ("N1", "neighbours", "Share of rows joined to another class in the minimum spanning tree"),
        ("N2", "neighbours", "Distance to the nearest row of the same class, against another's"),
        ("N3", "neighbours", "Leave-one-out error of the nearest neighbour"),
        ("N4", "neighbours", "Error of the nearest neighbour on points between rows of one class"),
        ("T1", "neighbours", "Spheres of one class needed to cover the data, per row"),
        ("LSC", "neighbours", "One minus the share of rows nearer than the nearest enemy"),
        ("T2", "shape", "Features per row"),
        ("T3", "shape", "Principal components that hold 95% of the variance, per row"),
        ("T4", "shape", "Principal components that hold 95% of the variance, per feature"),
        ("C1", "shape", "Class imbalance, by entropy"),
        ("C2", "shape", "Class imbalance, by the imbalance ratio"),
        ("density", "network", "One minus the density of the graph of same-class neighbours"),
        ("clustering", "network", "One minus the mean clustering coefficient of that graph"),
        ("hubs", "network", "One minus the mean hub score of that graph"),
    )
}
