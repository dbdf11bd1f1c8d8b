# The classical test problems of feature selection
_target_:
  - simbench.data.generators.make_corral
  - simbench.data.generators.make_xor
  - simbench.data.generators.make_parity
  - simbench.data.generators.make_led
  - simbench.data.generators.make_monk3
  - simbench.data.generators.make_madelon
  - simbench.data.generators.make_friedman1
  - simbench.data.generators.make_correlated
n_samples: [100, 200, 400]
n_features: 50
scale: standard
