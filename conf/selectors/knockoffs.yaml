# @package selectors.knockoffs
# Knockoff filter on the Lasso path, which holds a false discovery rate
_target_: simbench.selectors.KnockoffSelector
q: 0.1  # the false discovery rate to stay within
method: auto  # fixed_x with over twice as many rows as features, else model_x
plus: true  # knockoff+, which the guarantee needs
