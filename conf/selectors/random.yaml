# @package selectors.random
# Control: a random ranking
_target_: simbench.selectors.RandomSelector
