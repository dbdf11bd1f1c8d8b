# The range of the class medians, over the spread
_target_: my_methods.median_gap
spread: mad
fudge: 0.0
