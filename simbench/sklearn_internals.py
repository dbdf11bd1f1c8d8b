"""Every use of scikit-learn's private interface.

pyproject.toml bounds scikit-learn. Should a release rename what is used here, the check is skipped,
and a wrong parameter fails the estimator's first fit instead.
"""

import inspect
from typing import Any


def validate_parameters(estimator: Any) -> None:
    """Raise if a scikit-learn estimator has an invalid parameter. Ignore any other object.

    The only public way to have the parameters checked is to fit the estimator.
    """
    is_checkable = all(
        hasattr(estimator, name) for name in ("_parameter_constraints", "_validate_params")
    )
    if is_checkable and not inspect.isclass(estimator):
        estimator._validate_params()
