# @package selectors.ensemble
# Stabiliser: one selector on many bootstraps
_target_: simbench.selectors.EnsembleSelector
selector:  # any selector
  _target_: simbench.selectors.AnovaSelector
n_resamples: 20  # stratified bootstraps
aggregation: mean  # of the ranks: mean, median, exponential or threshold
cutoff: null  # the rank that scales exponential and bounds threshold; null takes k
