# @package _global_
# The class-overlap study without its traps: standardised, and a one-vs-rest Lasso
defaults:
  - override /data: blobs_standard
  - override /selectors: [anova, mutual_info, rfecv, ga, tree, lasso, random, variance]

title: Feature selection under class overlap, standardised
question: Which selectors still find the relevant features when the classes overlap and scale gives nothing away?
sections: [findings, overview, recovery, stability, error_control, accuracy, features,
  remedies, resampling_bias, comparison, effects, {_target_: simbench.studies.overlap.claims},
  run_time, data, all_results]
