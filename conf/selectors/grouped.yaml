# @package selectors.grouped
# Stabiliser: select whole clusters of correlated features
_target_: simbench.selectors.GroupedSelector
selector:  # any selector
  _target_: simbench.selectors.AnovaSelector
min_correlation: 0.7  # absolute correlation with a cluster's seed that makes a member
