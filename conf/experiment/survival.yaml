# @package _global_
# Recovery and stability for survival times, over censoring and sample size
defaults:
  - override /data: linear_survival
  - override /selectors: [cox, anova, mrmr, lasso, tree, random]
  - override /resampling: fresh_four
  - override /classifier: default

title: Selection for survival times
question: Which selectors find the features behind survival times, as fewer events are seen?
replicates: 10
stability: [nogueira]
x_axis: censoring
