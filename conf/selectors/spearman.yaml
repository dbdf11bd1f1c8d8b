# @package selectors.spearman
# Spearman's rank correlation, with a response or with each class against the rest
_target_: simbench.selectors.SpearmanSelector
