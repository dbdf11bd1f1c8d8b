# @package selectors.variance
# Control: the largest variance, without the labels
_target_: simbench.selectors.VarianceSelector
