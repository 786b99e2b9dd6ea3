"""A caller's labels, which may mix numbers and text."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stream_al.arrays import Indices


def label_array(labels: ArrayLike) -> NDArray[Any]:
    """NumPy alone would turn the 1 of [1, "a"] into text."""
    plain, exact = np.asarray(labels), np.asarray(labels, object)
    return exact if plain.dtype.kind == "U" and plain.tolist() != exact.tolist() else plain


def numbered(labels: NDArray[Any]) -> tuple[NDArray[Any], Indices]:
    """The classes, sorted if they can be and else as they appear, and each label's place among them."""
    try:
        return np.unique(labels, return_inverse=True)
    except TypeError:
        places: dict[object, int] = {}
        numbers = np.array([places.setdefault(label, len(places)) for label in labels])
        return np.fromiter(places, object), numbers
