# A sparse linear signal behind a continuous outcome, classes or survival times
_target_: simbench.data.generators.make_linear
outcome: continuous # or classes, or survival
n_samples: 200
n_features: 100
n_relevant: 10 # 0 is the global null
snr: 2.0 # the variance of the signal over that of the errors
correlation: 0.0
structure: toeplitz # the correlation to the power of the distance; or block
block_size: 10
pattern: spaced # of the coefficients; or adjacent, or decaying
censoring: 0.3 # for survival: the expected share of rows without an event
distribution: normal # of the features; or heavy_tailed, or skewed
errors: normal # the same choice, but not for survival
path: null # a file whose rows and columns are the features; any data.* of a file then applies
scale: raw # or standard
