from simbench.data.generators.planted import *  # noqa: F403  # FORWARD
