# Two interlocking half circles
_target_: simbench.data.generators.make_moons
n_samples: 200
n_features: 20 # 2 relevant; the rest are N(0, 1)
sigma: 0.2 # normal blur around the half circles, whose radius is 1
imbalance_ratio: null # the largest class over the smallest, at the same n_samples
scale: raw # or standard
