# @package _global_
# The class-overlap study as we read the paper: raw scale, and the Lasso on class codes
defaults:
  - override /data: blobs
  - override /selectors: [anova, mutual_info, rfecv, ga, tree, lasso_codes, random, variance]

title: Feature selection under class overlap
question: Which selectors still find the relevant features when the classes overlap?
sections: [findings, overview, recovery, stability, error_control, accuracy, features,
  remedies, resampling_bias, comparison, effects, {_target_: simbench.studies.overlap.claims},
  run_time, data, all_results]
