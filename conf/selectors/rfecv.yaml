# @package selectors.rfecv
# Recursive feature elimination with a linear SVM or a ridge regression, cross-validated
_target_: simbench.selectors.RFECVSelector
estimator: null  # the linear SVM; or {_target_: ...}, anything with coef_ or feature_importances_
step: 0.1 # the share of the remaining features that go at each step, or their number; 1 is scikit-learn's RFECV
fine_below: 50   # from this many features down, a share gives way to one at a time
cv: 5 # folds that choose the natural subset; they do not affect the ranking
C: 1.0           # the linear SVM's cost of a row inside the margin
