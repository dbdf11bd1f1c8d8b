from simbench.data.io.diagnostics import *  # noqa: F403  # FORWARD
