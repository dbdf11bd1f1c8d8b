from simbench.selectors.moderated_t import LinearDesign as Design  # noqa: F401  # FORWARD
from simbench.selectors.moderated_t import ModeratedFit  # noqa: F401  # FORWARD
