# @package _global_
# Which selector finds known effects implanted in your own samples: data.path=F
defaults:
  - override /data: implanted
  - override /selectors: [anova, mutual_info, tree, lasso, random]

title: Finding known effects in your own data
question: Which selector finds known effects in your own samples, and how strong must they be?
replicates: 20
complexity: []
x_axis: [n_samples, strength]
