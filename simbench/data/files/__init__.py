"""Users' own data: files of measurements, files of selections, and arrays.

A format reader yields a plain `Table`, or `Samples` where the format fixes the layout. `layout`
reads a table both ways, `reading` picks the way that the labels fit, and `assemble` checks the
result and builds the dataset.
"""

from simbench.data.files.arrays import from_arrays
from simbench.data.files.assemble import Reading
from simbench.data.files.reading import read_dataset, read_file
from simbench.data.files.selections import read_selections

__all__ = ["Reading", "from_arrays", "read_dataset", "read_file", "read_selections"]
