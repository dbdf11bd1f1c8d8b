from simbench.data.dataset import *  # noqa: F403  # FORWARD
