"""Parquet files."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from simbench.data.io.frames import frame_sheet
from simbench.data.io.request import Request
from simbench.data.io.sheet import Sheet, check_size


def read_parquet(path: Path, request: Request) -> Sheet:
    from pyarrow.parquet import ParquetFile

    with ParquetFile(path, pre_buffer=False) as file:
        check_size(file.metadata.num_rows * file.metadata.num_columns, path.name)
        frame = file.read(use_threads=False).to_pandas(
            self_destruct=True, split_blocks=True, use_threads=False
        )
    pa.default_memory_pool().release_unused()
    if frame.index.names != [None] or not np.array_equal(frame.index, np.arange(len(frame))):
        names = ["" if name is None else name for name in frame.index.names]
        frame = frame.reset_index(names=names, allow_duplicates=True)
    return frame_sheet(frame, path.name)
