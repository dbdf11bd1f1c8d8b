# @package selectors.least_squares
# t-tests of one multiple regression on all features; needs more rows than features
_target_: simbench.selectors.LeastSquaresSelector
