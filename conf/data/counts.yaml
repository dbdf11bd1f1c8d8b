# Sequencing counts: negative binomial, with unequal library sizes
_target_: simbench.data.generators.make_counts
n_samples: 40
n_features: 500
n_relevant: 20
n_classes: 2
fold_change: 2.0 # by which each relevant feature is raised in one class
dispersion: 0.2 # the variance is mean + dispersion x mean^2
median_count: 50.0 # the mean of the median feature
library_spread: 0.5 # the standard deviation of the log library sizes
scale: raw # or standard
