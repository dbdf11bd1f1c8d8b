# @package _global_
# Which selectors see XOR, parity, rings and moons
defaults:
  - override /data: nonlinear
  - override /selectors: [anova, mutual_info, lasso, tree, relieff, boruta, random]

title: Non-linear relations
question: Which selectors find features whose tie to the outcome is not a straight line?
replicates: 10
x_axis: n_samples
