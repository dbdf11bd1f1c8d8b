# Logistic regression with a ridge penalty
_target_: sklearn.linear_model.LogisticRegression
C: 1.0
max_iter: 1000
