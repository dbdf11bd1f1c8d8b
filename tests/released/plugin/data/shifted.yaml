_target_: frozen.shifted
n_samples: 40
