# @package _global_
# CorrAL, XOR, parity, LED, Monk 3, Madelon, Friedman 1 and correlated blocks
defaults:
  - override /data: classical
  - override /selectors: [anova, mutual_info, rfecv, lasso, tree, relieff, mrmr, boruta, random]

title: The classical test problems
question: Which selectors find the relevant features of the classical test problems?
replicates: 10
x_axis: n_samples
