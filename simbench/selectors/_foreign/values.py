"""Users' pickles of a fitted wrapper around a plug-in name this class, so the path stays."""

from simbench.selectors._plugin_reading.values import PluginResult as Reading

__all__ = ["Reading"]
