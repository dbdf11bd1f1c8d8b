"""libsvm (svmlight) files."""

from io import BytesIO
from pathlib import Path

from simbench.data.io.formats.opening import open_text
from simbench.data.io.frames import dense
from simbench.data.io.request import Request
from simbench.data.io.sample_rows import SampleRows
from simbench.data.io.spelling import as_text


def read_libsvm(path: Path, request: Request) -> SampleRows:
    from sklearn.datasets import load_svmlight_file

    with open_text(path, request.encoding) as text:
        matrix, y = load_svmlight_file(BytesIO(text.read().encode()), zero_based=True)
    first = int(0 not in matrix.indices)  # Features keep the numbers that the file gives them.
    X = dense(matrix, path.name)[:, first:]
    names = [str(first + column) for column in range(X.shape[1])]
    samples = SampleRows.of_matrix(X, names, path.name, "libsvm files are laid out so")
    samples.annotations, samples.label = {"label": list(map(as_text, y))}, "label"
    return samples
