# @package selectors.median_gap
# The range of the class medians, over the spread
_target_: my_methods.median_gap
spread: mad
