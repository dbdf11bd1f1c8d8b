# @package selectors.information_gain
# Entropy removed by the best threshold
_target_: simbench.selectors.InformationGainSelector
multiclass: one_vs_rest  # or joint: one threshold for all classes
