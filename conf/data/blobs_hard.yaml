# Standardised blobs with strong overlap, balanced and imbalanced
defaults: [blobs_medium, _self_]
sigma: 8
imbalanced: [false, true]
reference: null
