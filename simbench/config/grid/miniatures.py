"""Preview the dataset of a point from a small copy, since a design has thousands of points.

For our generators, a dataset that can be made stays possible with more rows and more noise columns,
and keeps its classes and its truth. So a small copy that passes a check vouches for the dataset,
and only a failure is tried again at a larger size. Nothing is assumed of a plug-in or of a file.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from simbench.config.grid.preview import DatasetPreview, preview_of
from simbench.config.grid.sources import Sources
from simbench.data.dataset import Dataset, check_size
from simbench.errors import InputError
from simbench.study.model import Source
from simbench.study.nodes import names_a_plugin

ROWS = "n_samples"
#: The arguments, of a generator and of `perturb`, that add as many columns as they count.
COLUMNS = ("n_features", "irrelevant", "redundant")
#: The most rows, and the most columns of each of those kinds, in each attempt.
SIZES = ((256, 32), (10**9, 32), (10**9, 256))


def previews(
    sources: Sources, source: Source, seed: int
) -> Iterator[tuple[DatasetPreview, Dataset]]:
    """Yield ever larger copies of a source's first dataset, each with a preview at full size.

    The last one is the dataset itself, and only that one raises if it cannot be drawn.
    """
    tried = [source]
    is_known = not (source.table or names_a_plugin(source.generator))
    for n_rows, n_columns in SIZES if is_known else ():
        limits = {ROWS: n_rows, **dict.fromkeys(COLUMNS, n_columns)}
        small = replace(
            source,
            generator=_capped(source.generator or {}, limits),
            perturb=_capped(source.perturb, limits),
        )
        if small not in tried:
            tried.append(small)
            if found := _from_copy(sources, source, small, seed):
                yield found
    dataset = sources.draw(source, seed)
    yield preview_of(dataset, source), dataset


def _capped(arguments: dict[str, Any], limits: dict[str, int]) -> dict[str, Any]:
    return arguments | {
        name: min(arguments[name], limits[name]) for name in arguments.keys() & limits
    }


def _from_copy(
    sources: Sources, source: Source, small: Source, seed: int
) -> tuple[DatasetPreview, Dataset] | None:
    """Return a source's preview and its small copy, or None if that copy cannot stand for it."""
    try:
        dataset = sources.draw(small, seed)
    except InputError:
        return None
    asked, drawn = ((each.generator or {}) | each.perturb for each in (source, small))
    n_rows, n_columns = dataset.X.shape
    if asked.get(ROWS) != drawn.get(ROWS):
        if n_rows != drawn[ROWS]:  # Rows were dropped, and how many is the generator's affair.
            return None
        n_rows = asked[ROWS]
    n_columns += sum(asked[name] - drawn[name] for name in COLUMNS if name in asked)
    check_size(n_rows, n_columns)
    preview = preview_of(dataset, source)
    return replace(preview, source=replace(preview.source, shape=(n_rows, n_columns))), dataset
