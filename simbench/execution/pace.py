from simbench.execution.scheduling import Pace  # noqa: F401  # FORWARD
