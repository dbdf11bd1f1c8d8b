# With a signal and without; independent or correlated features; normal or skewed ones
defaults: [linear, _self_]
n_samples: 300
n_features: 100
n_relevant: [20, 0]
correlation: [0, 0.6]
distribution: [normal, skewed]
