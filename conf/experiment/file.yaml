# @package _global_
# Stability and accuracy on your own file: data.path=F data.label=NAME
defaults:
  - override /data: file
  - override /selectors: [t_test, pearson, spearman, information_gain, gini, random, variance]
  - override /resampling: bootstrap

question: Which features go with your outcome, and would other samples give the same ones?
selectors_for:
  continuous: [pearson, spearman, mutual_info, lasso, tree, random, variance]
  survival: [cox, spearman, lasso, tree, random, variance]
