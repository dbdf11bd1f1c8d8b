# Logistic regression with a ridge penalty
_target_: sklearn.linear_model.LogisticRegression
max_iter: 1000
