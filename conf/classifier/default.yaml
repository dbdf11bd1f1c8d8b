# The outcome's usual model, on simulated data too: linear_svm, ridge or cox
auto: always
