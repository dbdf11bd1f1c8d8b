from simbench.jit import Clock  # noqa: F401  # FORWARD
