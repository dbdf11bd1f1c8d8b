from simbench.data.generators.pilot_model import *  # noqa: F403  # FORWARD
