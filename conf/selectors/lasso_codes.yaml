# @package selectors.lasso_codes
# Cross-validated Lasso on the class codes 0, 1, 2, ...
_target_: simbench.selectors.LassoSelector
target: class_codes  # one_vs_rest, or class_codes (depends on how the classes are named)
n_folds: 5  # stratified folds that choose alpha
n_alphas: 100  # alphas tried
alpha_ratio: 0.001  # the smallest alpha over the largest
