# Random forest, for a continuous outcome
_target_: sklearn.ensemble.RandomForestRegressor
n_estimators: 100
