# Gaussian blobs: the 40 datasets of the class-overlap study
_target_: simbench.data.generators.make_blobs
n_samples: [100, 1000] # before under-sampling
sigma: [0.4, 1, 3, 6, 12] # the spread within a class
n_features: [50, 1000]
imbalanced: [false, true]
undersample_to: "25:10:20:5" # when imbalanced; quoted, or YAML reads a base-60 number
n_classes: 4
n_relevant: 6
class_ratio: null # how n_samples is shared among the classes; null is equally
centre_range: 10 # centres are uniform on (-10, 10)
noise_sigma: 1 # the spread of the irrelevant features
target_bayes_error: null # in place of sigma
target_n4: null # in place of sigma
scale: raw # or standard

# What differs in the clean dataset that reference_stability compares with: Dataset_1.
reference:
  sigma: 0.4
  n_samples: 100
  n_features: 50
  imbalanced: false
  class_ratio: null
  target_bayes_error: null
  target_n4: null
