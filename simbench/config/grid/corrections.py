"""Which corrections since release 0.2.0 alter a cell's fits.

Their names enter the cell's keys. So a store computes the fits that were wrong again, and keeps
all the others. A name, once released, never changes.
"""

from simbench.config.grid.preview import DatasetPreview
from simbench.outcomes import outcome_of
from simbench.preprocessing.steps import Preprocessing
from simbench.resampling import is_partly_paired
from simbench.study.model import EstimatorSpec


def corrections_of(
    preview: DatasetPreview, selector: EstimatorSpec, preprocessing: Preprocessing
) -> tuple[str, ...]:
    """Return the names of the corrections that apply to a selector on a dataset."""
    applies = {
        "declared outcome": outcome_of(preview.y).name == "continuous"
        and preview.outcome.has_classes,
        "shuffles across groups": is_partly_paired(preview.y, preview.groups),
    }
    return tuple(name for name, is_so in applies.items() if is_so)
