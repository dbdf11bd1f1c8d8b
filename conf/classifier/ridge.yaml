# Ridge regression, for a continuous outcome
_target_: simbench.selectors.RidgeModel
penalty: 1.0 # for each feature
