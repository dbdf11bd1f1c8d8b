# @package selectors.t_test
# Welch's t-test, each class against the rest (classes only)
_target_: simbench.selectors.TTestSelector
pooled: false  # true gives Student's t, which ranks two classes as pearson does
