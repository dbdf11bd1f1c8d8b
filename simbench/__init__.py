"""Which feature selector can I trust on data like this?

The names in `__init__.pyi` load on first use, so that `simbench --help` starts at once.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
