# Friedman 1: a non-linear response of five uniform features, as it is or cut into classes
_target_: simbench.data.generators.make_friedman1
n_samples: 200
n_features: 20 # 5 relevant; the rest are uniform too
outcome: classes # or continuous
n_classes: 2 # equally likely
sigma: 1.0 # normal noise on the response
imbalance_ratio: null # the largest class over the smallest, at the same n_samples
scale: raw # or standard
