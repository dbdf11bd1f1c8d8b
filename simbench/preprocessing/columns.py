from simbench.preprocessing.steps import *  # noqa: F403  # FORWARD
