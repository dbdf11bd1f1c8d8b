# @package _global_
# Which selectors see XOR, parity, rings and moons
defaults:
  - override /data: nonlinear
  - override /selectors: [anova, mutual_info, lasso, tree, relieff, boruta, random]

title: Non-linear relations
replicates: 10
x_axis: n_samples
