"""AnnData's .h5ad files."""

import math
import warnings
from pathlib import Path

from simbench.data.io.frames import dense, series_text
from simbench.data.io.sample_rows import SampleRows
from simbench.data.io.sheet import check_size
from simbench.data.io.spelling import as_text
from simbench.errors import InputError


def read_h5ad(path: Path) -> SampleRows:
    try:
        import anndata
    except ImportError as error:
        raise InputError(
            f"{path.name} needs the anndata package. Install the h5ad extra of simbench-fs: "
            "pip install 'simbench-fs[h5ad]'."
        ) from error
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Of older layouts, and of repeats that we report.
        data = anndata.read_h5ad(path, backed="r")
    try:
        check_size(math.prod(data.shape), path.name)
        matrix = dense(data.X[:], path.name)
    finally:
        data.file.close()
    names = list(map(as_text, data.var_names))
    samples = SampleRows.of_matrix(matrix, names, path.name, "AnnData files are laid out so")
    samples.sample_names = list(map(as_text, data.obs_names))
    samples.annotations = {str(name): series_text(column) for name, column in data.obs.items()}
    return samples
