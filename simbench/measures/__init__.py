"""Pure functions: stability, recovery and complexity.

The names in `__init__.pyi` load on first use, so that reading the catalogue needs no NumPy.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
