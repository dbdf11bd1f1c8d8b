# @package selectors.anova
# F-test of one-way analysis of variance
_target_: simbench.selectors.AnovaSelector
