"""Users' pickles of a fitted wrapper around a plug-in name this class, so the path stays."""

from simbench.selectors._plugin_reading.values import PluginResult as Reading
from simbench.selectors._plugin_reading.values import name_of  # noqa: F401  # FORWARD

__all__ = ["Reading"]
