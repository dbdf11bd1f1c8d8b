# A fraction of the rows, drawn without replacement
method: subsample
n: 100
fraction: 0.5
stratified: true
