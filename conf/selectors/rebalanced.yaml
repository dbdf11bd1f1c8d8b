# @package selectors.rebalanced
# Stabiliser: make the classes equal in size (classes only)
_target_: simbench.selectors.RebalancedSelector
selector:  # any selector
  _target_: simbench.selectors.AnovaSelector
method: over  # over (repeat rows), under (drop rows) or smote (interpolate rows)
