# Counts whose library sizes grow more and more unequal
defaults: [counts, _self_]
n_samples: 24
library_spread: [0, 0.5, 1, 1.5]
