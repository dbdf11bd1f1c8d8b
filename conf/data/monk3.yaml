# Monk 3: a rule on three of six categorical features, with wrong labels
_target_: simbench.data.generators.make_monk3
n_samples: 200
n_features: 20 # 3 relevant; the rest are random levels
flip: 0.05 # the chance that a label is wrong
imbalance_ratio: null # the largest class over the smallest, at the same n_samples
scale: raw # or standard
