# @package _global_
# Recovery and stability for a continuous outcome, over signal-to-noise and correlation
defaults:
  - override /data: linear_snr
  - override /selectors: [pearson, mutual_info, mrmr, rfecv, lasso, tree, random]
  - override /resampling: fresh_four
  - override /classifier: default

title: Selection for a continuous outcome
question: Which selectors find the features behind a continuous outcome, as noise and correlation grow?
replicates: 10
stability: [nogueira]
x_axis: snr
