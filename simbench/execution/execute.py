from simbench.execution.plan import execute  # noqa: F401  # FORWARD
