# @package selectors.anova
# F-test of analysis of variance, or of a simple regression
_target_: simbench.selectors.AnovaSelector
