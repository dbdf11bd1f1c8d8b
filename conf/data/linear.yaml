# A sparse linear signal behind a continuous outcome, classes or survival times
_target_: simbench.data.generators.make_linear
outcome: continuous # the signal plus errors; `classes` is whether that is above 0; `survival` has the signal as its log hazard
n_samples: 200 # with a file, null takes all its rows
n_features: 100 # each has unit variance; with a file, null takes all its columns
n_relevant: 10 # 0 leaves no signal at all: the global null
snr: 2.0 # the variance of the signal over that of the errors; for survival, those of the log time. At 0 no feature is relevant
correlation: 0.0 # between neighbouring features
structure: toeplitz # features i and j have the correlation to the power of their distance; with `block`, all of a block have it
block_size: 10 # the features in a block
pattern: spaced # equal coefficients, evenly spaced or `adjacent`; or adjacent and `decaying` in equal steps to a twentieth
censoring: 0.3 # for survival: the expected share of rows without an event, which is exact for normal features
distribution: normal # the law of the features; or `heavy_tailed` (t with 3 degrees of freedom), or `skewed` (log-normal)
errors: normal # the same choice for the errors, but not for survival
path: null # a file whose real rows and columns are the features
scale: raw # or standard
