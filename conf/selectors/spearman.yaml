# @package selectors.spearman
# Spearman's rank correlation, each class against the rest
_target_: simbench.selectors.SpearmanSelector
