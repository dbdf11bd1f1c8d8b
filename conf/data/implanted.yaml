# Your file's real rows under random labels, with known effects implanted
defaults: [file, _self_]
_target_: simbench.data.generators.make_implanted
n_samples: auto # a quarter, half and all of the file
n_relevant: 10
strength: [0.25, 0.5, 1] # Cohen's f, which is half of Cohen's d
effect: auto # shift, or fold_change: for counts, and amounts with many zeros
scale: standard
