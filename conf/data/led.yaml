# LED: a digit from its seven unreliable segments
_target_: simbench.data.generators.make_led
n_samples: 500
n_features: 24 # 7 relevant; the rest are random bits
flip: 0.1 # the chance that a segment is wrong
imbalance_ratio: null # the largest class over the smallest, at the same n_samples
scale: raw # or standard
