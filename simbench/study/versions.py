import sys

from simbench.plugins.versions import package_versions  # noqa: F401  # FORWARD

sys.modules[__name__] = sys.modules["simbench.plugins.versions"]  # FORWARD
