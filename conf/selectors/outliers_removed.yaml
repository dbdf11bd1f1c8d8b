# @package selectors.outliers_removed
# Stabiliser: drop rows far from the centre of their class
_target_: simbench.selectors.OutliersRemovedSelector
selector:  # any selector
  _target_: simbench.selectors.AnovaSelector
threshold: 3.5  # the robust z-score of the distance above which a row is dropped
