# @package selectors.gini
# Gini impurity removed by the best threshold (classes only)
_target_: simbench.selectors.GiniSelector
multiclass: one_vs_rest  # or joint: one threshold for all classes
