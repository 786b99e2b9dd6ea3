"""Type names that the numeric packages share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.floating[Any]]
Matrix = NDArray[np.floating[Any]]
Indices = NDArray[np.integer[Any]]

# Saved state: JSON values, with numpy arrays allowed anywhere inside. Tuples come back as lists.
Snapshot = dict[str, Any]
