# Survival times, over censoring and sample size
defaults: [linear, _self_]
outcome: survival
n_samples: [100, 200, 400]
censoring: [0, 0.3, 0.6, 0.85]
snr: 1.0
correlation: 0.35
