# A continuous outcome, over the signal's strength and the features' correlation
defaults: [linear, _self_]
n_samples: 100
snr: [0.25, 1, 4, 16]
correlation: [0, 0.35, 0.7]
