# @package selectors.mean_gap
_target_: frozen.mean_gap
power: [1, 2]
