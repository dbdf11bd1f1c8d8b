# The linear SVM for real data, none for simulated data
auto: true
