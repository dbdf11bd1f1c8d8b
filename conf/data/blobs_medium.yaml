# One standardised blob dataset with some overlap, as a base for perturbations
defaults: [blobs, _self_]
sigma: 4
n_samples: 100
n_features: 100
imbalanced: false
scale: standard
