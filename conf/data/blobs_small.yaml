# Six of the small datasets of the class-overlap study
defaults: [blobs, _self_]
sigma: [1, 6, 12]
n_samples: 100
n_features: 50
