"""Find the parameter that says how many features a plug-in keeps, and set it to k."""

import re
from numbers import Integral
from typing import Any

from sklearn.pipeline import Pipeline

from simbench.errors import InputError, suggest
from simbench.seeds import seeded
from simbench.selectors._plugin_reading.declarations import (
    bound,
    call_parameters,
    constructor_parameters,
    name_of,
    settings_of,
    unfitted_copy,
)
from simbench.selectors._plugin_reading.unfitted import (
    SIZE_PARAMETERS,
    deciding_step,
    is_selector,
    search_grids,
)

# Other names for a size, such as abess's `support_size`. They may mean something else, so they earn
# a warning and are never set unasked. `max_features` is left out, since every forest has it.
_LIKE_A_SIZE = re.compile(
    r"k|top_?[kn]|k_(best|features)|(support|subset)_size|max_(selected|vars|variables|nonzero\w*)"
    r"|(n|num)_(feat(ure)?s?|vars|variables|select(ed)?|keep|top|best|nonzero|to_select)(_\w+)?",
    re.IGNORECASE,
)


def size_parameter(method: Any) -> str | None:
    """Return the parameter that is set to k, by its name in `set_params` or in the call."""
    if declarer := _declarer_of_size(method):
        return _checked_size(method, declarer.size_parameter)
    if isinstance(method, Pipeline):
        name, step = deciding_step(method)
        inner = size_parameter(step)
        return inner and f"{name}__{inner}"
    if grids := search_grids(method):
        inner = size_parameter(method.estimator)
        # A search that tunes the size chooses it itself, which makes it a natural subset.
        return f"estimator__{inner}" if inner and all(inner not in g for g in grids) else None
    names = _parameter_names(method)
    return next((n for n in SIZE_PARAMETERS if n in names and not _is_fixed(method, n)), None)


def _declarer_of_size(method: Any) -> Any:
    """Return the plug-in or the function within it, if that has the attribute `size_parameter`."""
    holders = (method, getattr(method, "func", None))
    return next((each for each in holders if hasattr(each, "size_parameter")), None)


def _checked_size(method: Any, name: Any) -> str | None:
    """Return the name that a plug-in has declared, or None. Raise if it has no such parameter."""
    names = _parameter_names(method)
    takes_any = not hasattr(method, "fit") and any(
        each.kind is each.VAR_KEYWORD for each in call_parameters(method).values()
    )
    if name is None or (isinstance(name, str) and (name in names or takes_any)):
        return name
    raise InputError(
        f"The size_parameter of {name_of(method)} is {name!r}, but it has no such parameter. "
        f"{suggest(name, names)}"
    )


def _parameter_names(method: Any) -> list[str]:
    """Return the names of an estimator's settings, and of the call's parameters after X and y."""
    return [*settings_of(method), *list(call_parameters(method))[2:]]


def _is_fixed(method: Any, name: str) -> bool:
    """Say whether the user chose this value for a function or a model, where k may be no size."""
    settings = settings_of(method)
    if name not in settings or is_selector(method):
        return name in bound(method)
    parameter = constructor_parameters(method).get(name)
    if parameter is None or parameter.default is parameter.empty:
        return False
    return settings[name] is not parameter.default and settings[name] != parameter.default


def unset_size(method: Any) -> str | None:
    """Return a warning if a plug-in seems to have a size, which is not set to k."""
    if _declarer_of_size(method) or size_parameter(method):
        return None
    if isinstance(method, Pipeline):
        return unset_size(deciding_step(method)[1])
    if grids := search_grids(method):
        tuned = (name.rpartition("__")[2] for grid in grids for name in grid)
        return None if any(map(_LIKE_A_SIZE.fullmatch, tuned)) else unset_size(method.estimator)
    name = next(filter(_LIKE_A_SIZE.fullmatch, _parameter_names(method)), None)
    return name and (
        f"{name_of(method)} did not get k, though `{name}` may be the number of features that it "
        f'keeps. If so, give it the attribute size_parameter = "{name}", or in YAML the key '
        f"_size_parameter_: {name}. If not, or if it should choose, make that None or null."
    )


def own_size(method: Any) -> int | None:
    """Return how many features an estimator is set to keep, if it says."""
    size = settings_of(method).get(size_parameter(method) or "")
    return int(size) if isinstance(size, Integral) else None


def size_argument(method: Any, k: int) -> dict[str, int]:
    """Return the keyword that gives k to a function, or to an estimator that takes it in `fit`."""
    name = size_parameter(method)
    if name is None or name in settings_of(method):
        return {}
    return {name.removeprefix("estimator__") if search_grids(method) else name: k}


def configured(method: Any, k: int, seed: int) -> Any:
    """Return an unfitted copy that keeps k features, with every `random_state` in it set."""
    estimator = seeded(unfitted_copy(method), seed, with_prefixed=False)
    size, settings = size_parameter(estimator), settings_of(estimator)
    if not hasattr(estimator, "set_params"):
        for name, value in {size: k, "random_state": seed}.items():
            if name in settings:
                setattr(estimator, name, value)
        return estimator
    if size not in settings:
        return estimator
    # A search may try other selectors in the deciding step's place.
    for grid in search_grids(estimator):
        for name, options in grid.items():
            if size.startswith(f"estimator__{name}__"):
                grid[name] = [configured(option, k, seed) for option in options]
    return estimator.set_params(**{size: k})
