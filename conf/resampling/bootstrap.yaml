# Rows drawn with replacement
method: bootstrap
n: 100
stratified: true
