"""AnnData's .h5ad files."""

import math
import warnings
from pathlib import Path

from simbench.data.io.frames import dense, series_text
from simbench.data.io.request import Request, setting
from simbench.data.io.sample_rows import SampleRows
from simbench.data.io.sheet import check_size
from simbench.data.io.spelling import as_text
from simbench.errors import InputError, suggest


def read_h5ad(path: Path, request: Request) -> SampleRows:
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
        layers = [name for name in data.layers if name is not None]
        known = [*(["X"] if "X" in data.file else []), *layers, *(["raw"] if data.raw else [])]
        layer = request.layer or (known[0] if known == layers and len(known) == 1 else "X")
        if layer not in known:
            cure = f" Set one, as with {setting('layer', known[0])}." if known else ""
            raise InputError(f"{path.name} has no matrix '{layer}'. {suggest(layer, known)}{cure}")
        owner = data.raw if layer == "raw" and layer not in layers else data
        check_size(math.prod(owner.shape), path.name)
        matrix = dense(data.layers[layer] if layer in layers else owner.X[:], path.name)
    finally:
        data.file.close()
    if layer != "X":
        request.note(f"The measurements are those of layer '{layer}'.")
    names = list(map(as_text, owner.var_names))
    samples = SampleRows.of_matrix(matrix, names, path.name, "AnnData files are laid out so")
    samples.sample_names = list(map(as_text, data.obs_names))
    samples.annotations = {str(name): series_text(column) for name, column in data.obs.items()}
    return samples
