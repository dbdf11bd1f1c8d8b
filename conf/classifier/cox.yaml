# Cox regression with a ridge penalty, for survival
_target_: simbench.selectors.CoxModel
penalty: 1.0 # for each feature
