from simbench.stats.effects import *  # noqa: F403  # FORWARD
