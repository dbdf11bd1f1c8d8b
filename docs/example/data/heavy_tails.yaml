# Student's t noise: the fewer the degrees of freedom, the wilder the outliers
_target_: my_methods.heavy_tails
n_samples: 100
n_features: 100
degrees: [1, 2, 4, 30]
