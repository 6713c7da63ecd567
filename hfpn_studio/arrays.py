"""Names for the array types in signatures, and the records that native loops read."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]


def one_record(kind: np.dtype, fields: Mapping[str, int]) -> np.ndarray:
    return np.array([tuple(fields[name] for name in kind.names or ())], kind)
