# Concentric rings, one per class
_target_: simbench.data.generators.make_rings
n_samples: 200
n_features: 20 # 2 relevant; the rest are N(0, 1)
n_classes: 2 # on the radii 1, 2, ...
sigma: 0.2 # normal blur around the rings
imbalance_ratio: null # the largest class over the smallest, at the same n_samples
scale: raw # or standard
