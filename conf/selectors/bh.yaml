# @package selectors.bh
# Benjamini-Hochberg on each feature's own p-value
_target_: simbench.selectors.BHSelector
selector: null  # the F-test, or the rank test for survival; or {_target_: ...}, anything with p-values
q: 0.1  # the false discovery rate to stay within
method: bh  # or by: Benjamini-Yekutieli, which holds under any dependence
