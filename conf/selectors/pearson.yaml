# @package selectors.pearson
# Pearson's correlation, each class against the rest
_target_: simbench.selectors.PearsonSelector
