# Gaussian blobs: the 40 datasets of the class-overlap study
_target_: simbench.data.generators.make_blobs
n_samples: [100, 1000] # before under-sampling
sigma: [0.4, 1, 3, 6, 12] # the spread within a class
n_features: [50, 1000] # the relevant ones and the noise
imbalanced: [false, true] # whether to under-sample the classes after drawing them
undersample_to: "25:10:20:5" # the class ratio after under-sampling; unquoted, YAML would read a base-60 number
n_classes: 4 # each is one normal blob
n_relevant: 6 # the features in which the classes differ
class_ratio: null # how n_samples is shared among the classes, such as 9:1:1:1; null is equally
imbalance_ratio: null # the largest class over the smallest, at the same n_samples; it needs imbalanced=false
centre_range: 10 # each coordinate of a centre is uniform between minus and plus this
noise_sigma: 1 # the spread of the irrelevant features
target_bayes_error: null # in place of sigma: use the sigma that gives this Bayes error
target_n4: null # the same for the complexity measure N4
scale: raw # or standard

# What differs in the clean dataset that reference_stability compares with: Dataset_1.
reference:
  sigma: 0.4
  n_samples: 100
  n_features: 50
  imbalanced: false
  class_ratio: null
  imbalance_ratio: null
  target_bayes_error: null
  target_n4: null
