# The bootstrap, subsamples of three sizes, disjoint halves and fresh samples, side by side
method: [fresh, bootstrap, subsample, disjoint]
n: 20
fraction: [0.5, 0.7, 0.9]
stratified: true
