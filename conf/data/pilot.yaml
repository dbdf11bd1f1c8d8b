# Studies of any size like your pilot, for experiment=advice
defaults: [file, _self_]
_target_:
  - simbench.data.generators.make_from_pilot
  # The check: real subsamples of up to half the pilot, and simulated ones of the same sizes.
  - _target_: simbench.data.generators.make_from_pilot
    n_samples: halves
    strength: [estimate, real]
n_samples: auto # half, once, twice and four times the pilot's size
strength: [low, estimate, high] # of the pilot's effects, with their 95% interval
scale: standard
