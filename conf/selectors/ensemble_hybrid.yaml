# @package selectors.ensemble_hybrid
# Stabiliser: several selectors on many bootstraps
_target_: simbench.selectors.HeterogeneousEnsembleSelector
selectors:  # any selectors
  - _target_: simbench.selectors.AnovaSelector
  - _target_: simbench.selectors.MutualInfoSelector
  - _target_: simbench.selectors.TreeSelector
n_resamples: 10  # stratified bootstraps, each given to every selector
aggregation: mean  # of the ranks: mean, median, exponential or threshold
cutoff: null  # the rank that scales exponential and bounds threshold; null takes k
