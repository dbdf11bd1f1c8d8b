# @package selectors.ensemble_heterogeneous
# Stabiliser: several selectors on the same rows
_target_: simbench.selectors.HeterogeneousEnsembleSelector
selectors:  # any selectors
  - _target_: simbench.selectors.AnovaSelector
  - _target_: simbench.selectors.MutualInfoSelector
  - _target_: simbench.selectors.TreeSelector
n_resamples: 0  # 0 uses the rows as they are
aggregation: mean  # of the ranks: mean, median, exponential or threshold
cutoff: null  # the rank that scales exponential and bounds threshold; null takes k
