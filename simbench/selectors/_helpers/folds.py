from simbench.selectors._rows import Fold, inner_folds  # noqa: F401  # FORWARD
