"""Figures, tables and the HTML page. The plots take `results.summary` and an optional `ax`."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
