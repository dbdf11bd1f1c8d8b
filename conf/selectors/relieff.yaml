# @package selectors.relieff
# ReliefF: differences to the nearest rows of each class
_target_: simbench.selectors.ReliefFSelector
n_neighbors: 10  # nearest rows taken from each class
