# Normal clusters on the corners of a hypercube, as in scikit-learn's make_classification
_target_: simbench.data.generators.make_classification
n_samples: 200
n_features: 50 # the rest are N(0, 1)
n_relevant: 5 # the dimensions of the hypercube
n_mixtures: 0 # random linear combinations of the relevant features
n_copies: 0 # exact copies of the relevant features
n_classes: 2
n_clusters_per_class: 2 # each has its own corner and covariance
class_sep: 1.0 # the corners lie at minus and plus this
class_ratio: null # such as "9:1"; null is equal classes
imbalance_ratio: null # the largest class over the smallest, at the same n_samples
scale: raw # or standard
