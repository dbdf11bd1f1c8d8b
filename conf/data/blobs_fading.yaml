# Standardised blobs whose signal fades to nothing
defaults: [blobs_medium, _self_]
sigma: [3, 6, 12, 1000]
n_features: 500
reference: null
