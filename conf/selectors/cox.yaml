# @package selectors.cox
# Cox model of each feature by itself, allowing for data.batch and data.covariates (survival only)
_target_: simbench.selectors.CoxSelector
test: score # the score test; or wald
