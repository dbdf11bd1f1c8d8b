# Parity of three bits, with a copy of each
_target_: simbench.data.generators.make_parity
n_samples: 200
n_features: 20 # the rest are random bits
n_relevant: 3 # bits whose sum decides the class
n_copies: 3 # exact copies of the relevant features
sigma: 0.0 # normal blur on every bit
imbalance_ratio: null # the largest class over the smallest, at the same n_samples
scale: raw # or standard
