from simbench.selectors._kernels.svm import WarmStartSVM as Machine  # noqa: F401  # FORWARD
