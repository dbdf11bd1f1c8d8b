# @package selectors.stability_selection
# Stability selection: how often the Lasso picks a feature on half of the rows
_target_: simbench.selectors.StabilitySelector
n_pairs: 50  # splits into two halves
n_selected: null  # features picked on each half; null takes sqrt(0.8 x features), rounded up
picks: entered  # the first ever to enter; or active: those in the model of that size, as in R's stabs
threshold: 0.6  # the share of halves that admits a feature to the natural subset
max_false: null  # expected false selections to stay within; it sets n_selected, or raises threshold
assumption: unimodal  # of that bound; or none, or r_concave
