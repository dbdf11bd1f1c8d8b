# median_gap, tuned, against three baselines
defaults:
  - override /data: heavy_tails
  - override /selectors: [median_gap, anova, spearman, information_gain]

title: The median gap under heavy tails
replicates: 5
complexity: []
tune:
  replicates: 10
selector_settings:
  median_gap: {spread: [mad, sd], fudge: [0, 1]}
