# Four problems that no straight line solves
_target_:
  - simbench.data.generators.make_xor
  - _target_: simbench.data.generators.make_parity
    n_copies: 0
  - simbench.data.generators.make_rings
  - simbench.data.generators.make_moons
n_samples: [50, 100, 200, 400]
n_features: 20
scale: standard
