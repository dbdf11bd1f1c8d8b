# @package selectors.pearson
# Pearson's correlation, with a response or with each class against the rest
_target_: simbench.selectors.PearsonSelector
