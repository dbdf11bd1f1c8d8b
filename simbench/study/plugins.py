from simbench.plugins import plugins_importable  # noqa: F401  # FORWARD
