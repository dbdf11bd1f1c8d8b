# @package _global_
# The genomics study: five filters, the top 100 genes, 100 bootstraps of four microarray sets
defaults:
  - override /data: genomics
  - override /selectors: [t_test, pearson, spearman, information_gain, gini]
  - override /resampling: bootstrap

title: Stability of gene signatures
question: Would other patients give the same gene signature?
sections: [findings, overview, recovery, stability, error_control, accuracy, features,
  remedies, resampling_bias, comparison, effects, {_target_: simbench.studies.genomics.claims},
  run_time, data, all_results]
