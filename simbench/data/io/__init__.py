"""Users' data: files of measurements, files of selections, and arrays.

A file is read in these steps, which `reading` calls in order:

1. A reader of `formats` returns `SampleRows` if the format declares its layout, or else a `Sheet`.
2. `guessing.layout` makes two candidate `SampleRows` of a sheet: samples in rows, and in columns.
3. `guessing.sample_sheet` or `guessing.label_column` picks the candidate that the labels fit.
4. `assemble` builds the dataset from its `outcome_columns` and its `features`.
5. `study_design` adds a test cohort, batches and covariates.

Steps return new values and do not change their arguments, except that any step may append a note
for the user with `Request.note`.
"""

from simbench.data.io.arrays import from_arrays
from simbench.data.io.assemble import DescribedDataset
from simbench.data.io.reading import read_dataset, read_file
from simbench.data.io.selections import read_selections

__all__ = ["DescribedDataset", "from_arrays", "read_dataset", "read_file", "read_selections"]
