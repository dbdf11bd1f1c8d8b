# @package selectors.gini
# Gini impurity removed by the best threshold
_target_: simbench.selectors.GiniSelector
multiclass: one_vs_rest  # or joint: one threshold for all classes
