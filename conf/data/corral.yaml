# CorrAL: (x1 and x2) or (x3 and x4), beside a decoy that looks better than each
_target_: simbench.data.generators.make_corral
n_samples: 200
n_features: 20 # 4 relevant and the decoy; the rest are random bits
decoy_agreement: 0.75 # the chance that the decoy equals the class
imbalance_ratio: null # the largest class over the smallest, at the same n_samples
scale: raw # or standard
