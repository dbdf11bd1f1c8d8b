# @package selectors.bh_least_squares
# Benjamini-Hochberg on the p-values of one multiple regression
_target_: simbench.selectors.BHSelector
selector:
  _target_: simbench.selectors.LeastSquaresSelector
q: 0.1  # the false discovery rate to stay within
method: bh  # or by: Benjamini-Yekutieli, which holds under any dependence
