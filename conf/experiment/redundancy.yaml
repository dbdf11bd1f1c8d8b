# @package _global_
# What copies of the relevant features do to recovery and stability
defaults:
  - override /data: blobs_medium
  - override /selectors: [anova, mrmr, lasso, elastic_net, tree, relieff, random]
  - override /resampling: fresh_few

title: Redundant features
question: What do copies of the relevant features do to recovery and stability?
replicates: 10
stability: [nogueira]
x_axis: redundant
perturb:
  redundant: [0, 6, 12, 24]
  copy_noise: [0.1, 0.5]
