"""What the numeric packages share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.floating[Any]]
Matrix = NDArray[np.floating[Any]]
Indices = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]

# Saved state: JSON values, with numpy arrays allowed anywhere inside. Tuples come back as lists.
Snapshot = dict[str, Any]


def draw_seed(random: "np.random.Generator") -> int:
    return int(random.integers(2**31))
