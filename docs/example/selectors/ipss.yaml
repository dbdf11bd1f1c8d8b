# Integrated path stability selection with the Lasso
_target_: ipss.ipss
selector: l1
target_fdr: 0.1
