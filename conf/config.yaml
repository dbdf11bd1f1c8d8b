# Every setting is explained in docs/configuration.md.
# A list given for a scalar under data, perturb, preprocess, resampling or selectors is an axis.
defaults:
  - _self_
  - data: blobs
  - selectors: [anova, mutual_info, rfecv, ga, tree, lasso_codes, random, variance]
  - resampling: auto
  - classifier: auto
  - backend: local
  - experiment: overlap

k: auto # features to keep: as many as are relevant; on real data a fifth of all, at most 100
k_curve: auto # further sizes for the curves against k; auto gives four below k on real data
replicates: 1
first_replicate: 0 # lets two machines share a study; see `simbench merge`
seed: 0

objective: auto # what tuning and Optuna seek: recall, or without a truth the outcome's metric
tune:
  replicates: 0 # choose each selector's settings on this many replicates of their own

stability: [nogueira, dice, footrule] # see `simbench list`
complexity: [N4, N3]
metrics: [accuracy] # the outcome's own; also roc_auc, mcc, ..., or any scikit-learn scorer
positive_class: null # of two classes, the one that sensitivity is about

shuffles: # the floor under stability and accuracy on real data
  n: 5
  resamples: 10

signature: # the features of real data that signature.csv admits
  error_rate: 0.05 # the largest q-value
  min_frequency: 0.5

preprocess: # inside each resample, before data.scale
  min_count: null # keep the features that reach this count in enough samples
  min_prevalence: null # ... in this share of them; by default, as many as the smallest class has
  normalize: null # cpm, tmm, clr or quantile
  adjust: false # take out data.batch and data.covariates
  steps: [] # your own scikit-learn transformers, each as {_target_: ...}
  log: false # log2(1 + x)
  log_floor: null # with log: log2(max(x, log_floor))
  prefilter: null # keep this many, or this share, of the most variable features

perturb: {} # such as label_noise: 0.1; see docs/data.md

intervals: bounded # over replicates; t is Student's plain interval

title: null
question: null # what the study asks, for the top of the report
x_axis: auto # an axis or a recorded complexity measure, or a list of them
heatmap: auto # two axes
# Of the report. One with nothing to say is left out.
sections: [findings, overview, recovery, stability, error_control, accuracy, features,
  remedies, resampling_bias, comparison, effects, run_time, data, all_results]

output: null # outputs/<experiment>
report: true # false writes the tables alone
workers: auto # one per core; 0 works in this process
pdb: false # open the debugger at a task that fails
timeout: null # seconds for one task
dry_run: false
