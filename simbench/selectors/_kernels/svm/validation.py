from simbench.selectors._kernels.svm import SubsetAccuracy  # noqa: F401  # FORWARD
