# The training parts of a cross-validation
method: kfold
n: 10 # folds
repeats: 1
stratified: true
