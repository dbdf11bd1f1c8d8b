from simbench.stats.comparison import *  # noqa: F403  # FORWARD
