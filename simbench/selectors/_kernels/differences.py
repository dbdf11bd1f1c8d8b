from simbench.selectors._kernels.neighbours import add_differences, add_manhattan  # noqa  # FORWARD
