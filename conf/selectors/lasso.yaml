# @package selectors.lasso
# Cross-validated Lasso, of a response or of each class against the rest
_target_: simbench.selectors.LassoSelector
target: one_vs_rest  # one_vs_rest, or class_codes (depends on how the classes are named)
n_folds: 5  # stratified folds that choose alpha
n_alphas: 100  # alphas tried
alpha_ratio: 0.001  # the smallest alpha over the largest
