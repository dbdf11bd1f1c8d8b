# Two normal classes whose relevant features are correlated in blocks
_target_: simbench.data.generators.make_correlated
n_samples: 100
n_features: 100 # the rest are N(0, 1)
n_relevant: 15 # every one of them is shifted
block_size: 5 # relevant features per block
correlation: 0.9 # within a block, given the class
shift: 1.0 # the class means are minus and plus this
imbalance_ratio: null # the largest class over the smallest, at the same n_samples
scale: raw # or standard
