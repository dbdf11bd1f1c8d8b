# @package selectors.information_gain
# Entropy removed by the best threshold (classes only)
_target_: simbench.selectors.InformationGainSelector
multiclass: one_vs_rest  # or joint: one threshold for all classes
