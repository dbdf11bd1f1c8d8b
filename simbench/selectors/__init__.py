"""Feature selectors, each a scikit-learn estimator with a full ranking."""

from simbench.selectors.anova import AnovaSelector
from simbench.selectors.base import RankingSelector
from simbench.selectors.controls import RandomSelector, VarianceSelector
from simbench.selectors.correlation import PearsonSelector, SpearmanSelector, TTestSelector
from simbench.selectors.ga import GASelector
from simbench.selectors.lasso import LassoSelector
from simbench.selectors.mutual_info import MutualInfoSelector
from simbench.selectors.rfecv import RFECVSelector
from simbench.selectors.splits import GiniSelector, InformationGainSelector
from simbench.selectors.svm.classifier import LinearSVM
from simbench.selectors.tree import TreeSelector

__all__ = [
    "AnovaSelector",
    "GASelector",
    "GiniSelector",
    "InformationGainSelector",
    "LassoSelector",
    "LinearSVM",
    "MutualInfoSelector",
    "PearsonSelector",
    "RFECVSelector",
    "RandomSelector",
    "RankingSelector",
    "SpearmanSelector",
    "TTestSelector",
    "TreeSelector",
    "VarianceSelector",
]
