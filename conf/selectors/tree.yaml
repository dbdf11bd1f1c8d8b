# @package selectors.tree
# Impurity importance in a forest of extremely randomised trees
_target_: simbench.selectors.TreeSelector
n_trees: 100  # more leave less to the seed
max_depth: null  # null splits until every leaf is pure
