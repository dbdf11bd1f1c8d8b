# @package selectors.boruta
# Boruta: forest importance tested against shuffled copies
_target_: simbench.selectors.BorutaSelector
n_trees: 100  # in each round's forest
max_depth: 5  # null splits until every leaf is pure
max_rounds: 50  # features undecided by then stay tentative
significance: 0.05  # of the tests, before Bonferroni's correction
