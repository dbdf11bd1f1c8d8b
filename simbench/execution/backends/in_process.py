from simbench.execution.backends.local import InProcess  # noqa: F401  # FORWARD
