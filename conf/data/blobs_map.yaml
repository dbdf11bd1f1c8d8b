# The span of the class-overlap study's 40 datasets, as ranges for a sampled design
defaults: [blobs, _self_]
sigma: {low: 0.4, high: 12}
n_samples: {low: 100, high: 1000, log: true, integer: true}
n_features: {low: 50, high: 1000, log: true, integer: true}
imbalanced: false
imbalance_ratio: {low: 1, high: 5}
reference:
  imbalance_ratio: null
