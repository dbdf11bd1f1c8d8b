# @package _global_
# Wrong labels, noisy features and outlying rows
defaults:
  - override /data: blobs_medium
  - override /selectors: [anova, mutual_info, rfecv, lasso, tree, relieff, random]

title: Label noise, attribute noise and outliers
question: How much do wrong labels, noisy values and outliers cost each selector?
replicates: 10
x_axis: [label_noise, attribute_noise]
perturb:
  label_noise: [0, 0.1, 0.2, 0.4]
  attribute_noise: [0, 0.5, 1]
  outliers: [0, 0.1]
