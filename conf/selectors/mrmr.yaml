# @package selectors.mrmr
# Minimum redundancy, maximum relevance: F over mean correlation
_target_: simbench.selectors.MRMRSelector
