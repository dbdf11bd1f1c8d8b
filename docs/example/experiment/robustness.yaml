# @package _global_
# Whether medians beat the F-test when the tails are heavy
defaults:
  - override /data: heavy_tails
  - override /selectors: [median_gap, anova, random]

title: Selection under heavy tails
replicates: 20
