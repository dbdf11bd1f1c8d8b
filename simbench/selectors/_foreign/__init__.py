"""A path that users' pickles name. The code is in `_plugin_reading`."""
