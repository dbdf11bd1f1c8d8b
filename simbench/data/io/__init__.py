"""Users' own data: files of measurements, files of selections, and arrays.

A reader of `formats` yields a plain `Sheet`, or `SampleRows` where the format fixes the layout.
`guessing` reads a sheet both ways, `reading` picks the way that the labels fit, and `assemble`
builds the dataset from its `labels` and `features`.
"""

from simbench.data.io.arrays import from_arrays
from simbench.data.io.assemble import Reading
from simbench.data.io.reading import read_dataset, read_file
from simbench.data.io.selections import read_selections

__all__ = ["Reading", "from_arrays", "read_dataset", "read_file", "read_selections"]
