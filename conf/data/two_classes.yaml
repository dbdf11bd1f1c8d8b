# Two normal classes that differ in ten independent features
defaults: [correlated, _self_]
n_samples: 80
n_features: 200
n_relevant: 10
block_size: 1
shift: 0.5
scale: standard
