# @package selectors.mutual_info
# Mutual information with the outcome, from nearest neighbours
_target_: simbench.selectors.MutualInfoSelector
n_neighbors: 3  # more give less variance and more bias
