import sys

from simbench.plugins.snapshot import FileCopies, Snapshot, frozen_imports  # noqa: F401  # FORWARD

sys.modules[__name__] = sys.modules["simbench.plugins.snapshot"]  # FORWARD
