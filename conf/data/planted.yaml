# New data like your file, with a known signal planted in it
defaults: [file, _self_]
_target_: simbench.data.generators.make_planted
n_samples: auto # half, once, twice, four and eight times the file's size
n_relevant: 10
strength: [low, estimate, high] # from the file, with its 95% interval; or Cohen's f, such as 0.5
log_first: false # model log2(1 + x): for counts and raw intensities
scale: standard
