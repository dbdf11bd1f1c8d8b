"""Steps that are fitted on training rows and applied to test rows, as scikit-learn transformers."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
