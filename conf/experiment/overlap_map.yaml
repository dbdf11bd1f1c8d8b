# @package _global_
# The class-overlap study as a map: where each selector breaks down, and whether N4 predicts that
defaults:
  - override /data: blobs_map
  - override /selectors: [anova, mutual_info, rfecv, ga, tree, lasso_codes, random, variance]

title: A map of feature selection under class overlap
question: At which overlap of the classes does each selector stop finding the relevant features?
complexity: [N4]
x_axis: sigma
heatmap: [sigma, n_samples]
sections: [findings, overview, {_target_: simbench.studies.overlap_map.breakdown}, recovery,
  stability, error_control, accuracy, remedies, comparison, effects, run_time, data, all_results]
