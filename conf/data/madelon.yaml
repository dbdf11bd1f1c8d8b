# Madelon: 32 clusters on the corners of a 5-cube, in two random classes
_target_: simbench.data.generators.make_madelon
n_samples: 500
n_features: 500 # 5 relevant, the mixtures, and N(0, 1) probes
n_mixtures: 15 # random linear combinations of the relevant features
class_sep: 2.0 # the corners lie at minus and plus this
imbalance_ratio: null # the largest class over the smallest, at the same n_samples
scale: raw # or standard
