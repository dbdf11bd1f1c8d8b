from simbench.selectors._kernels.neighbours import kraskov_information  # noqa: F401  # FORWARD
