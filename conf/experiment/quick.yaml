# @package _global_
# Six small datasets of the class-overlap study, in under a minute
defaults:
  - override /data: blobs_small
  - override /selectors: [anova, mutual_info, rfecv, ga, tree, lasso_codes, random, variance]

title: A quick look at class overlap
question: Which selectors still find the relevant features when the classes overlap?
