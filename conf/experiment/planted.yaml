# @package _global_
# Which selector finds the truth on data like yours, and with how many samples: data.path=F data.label=NAME
defaults:
  - override /data: planted
  - override /selectors: [anova, mutual_info, tree, lasso, random]

title: Feature selection on data like yours
question: Which selector finds the relevant features on data like yours, and with how many samples?
replicates: 20
complexity: []
x_axis: n_samples
sections: [findings, {_target_: simbench.studies.planted.advice}, recovery, stability, error_control,
  accuracy, remedies, resampling_bias, comparison, run_time, data, all_results]
