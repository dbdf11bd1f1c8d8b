# Four problems that no straight line solves
_target_:
  - simbench.data.generators.make_xor
  - simbench.data.generators.make_parity
  - simbench.data.generators.make_rings
  - simbench.data.generators.make_moons
n_samples: [50, 100, 200, 400]
n_features: 20
scale: standard
