# XOR of two bits: neither says anything alone
_target_: simbench.data.generators.make_xor
n_samples: 200
n_features: 20 # 2 relevant; the rest are random bits
sigma: 0.0 # normal blur on every bit
imbalance_ratio: null # the largest class over the smallest, at the same n_samples
scale: raw # or standard
