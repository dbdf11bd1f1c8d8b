"""Names for the kinds of NumPy array that the annotations use."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

#: Two-dimensional. Data have a row per sample and a column per feature.
Matrix = NDArray[np.float64]
Floats = NDArray[np.float64]
#: Positions along an axis, such as row or column numbers.
Indices = NDArray[np.intp]
#: A category for each item, numbered from 0.
Codes = NDArray[np.intp]
Mask = NDArray[np.bool_]
#: A value of any type for each sample, such as its outcome or its group.
Labels = NDArray[Any]
