# @package selectors.elastic_net
# Cross-validated elastic net: logistic for each class against the rest, or linear
_target_: simbench.selectors.ElasticNetSelector
l1_ratio: 0.5  # the Lasso's share of the penalty; the rest is ridge
n_folds: 5  # stratified folds that choose alpha
n_alphas: 20  # alphas tried
alpha_ratio: 0.01  # the smallest alpha over the largest
