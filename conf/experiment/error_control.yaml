# @package _global_
# Whether selectors keep the error rates that they promise, and what they find
defaults:
  - override /data: linear_errors
  - override /selectors: [bh, bh_least_squares, knockoffs, stability_selection, lasso]

title: Promised and achieved error rates
question: Do selectors keep the error rates that they promise, and how much do they find?
replicates: 100
selector_settings:
  bh: {q: [0.05, 0.1, 0.2]}
  bh_least_squares: {q: [0.05, 0.1, 0.2]}
  knockoffs: {q: [0.05, 0.1, 0.2], method: [fixed_x, model_x]}
  stability_selection: {max_false: 2}
sections: [findings, error_control, data, all_results]
