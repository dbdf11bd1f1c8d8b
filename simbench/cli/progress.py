import sys

from simbench.cli.finishing import progress_bar  # noqa: F401  # FORWARD

sys.modules[__name__] = sys.modules["simbench.cli.finishing"]  # FORWARD
