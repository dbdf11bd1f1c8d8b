# @package selectors.margin_weighted
# Stabiliser: less weight for rows with unusual margins
_target_: simbench.selectors.MarginWeightedSelector
selector:  # any selector
  _target_: simbench.selectors.AnovaSelector
n_neighbors: 10  # nearest rows of each class that give a row's margins
n_copies: 10  # how often a row of average weight is repeated
