from simbench.stats.estimate import *  # noqa: F403  # FORWARD
