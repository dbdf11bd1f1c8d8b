# @package _global_
# Whether each remedy raises stability, and what it costs in recovery and time
defaults:
  - override /data: blobs_hard
  - override /selectors:
      [anova, ensemble, ensemble_heterogeneous, ensemble_hybrid, margin_weighted, outliers_removed,
       rebalanced, grouped, random]
  - override /resampling: fresh_few

title: Remedies for unstable selection
question: Which remedies make a selection more stable, and at what cost?
replicates: 10
stability: [nogueira]
x_axis: outliers
perturb:
  outliers: [0, 0.1]
  redundant: [0, 6]
  copy_noise: 0.3
