"""Rounding that makes matrix products exact.

A linear-algebra library adds in an order that depends on the shape of the batch, so its last bits do too.
Sums of products of short binary fractions have no rounding error, and so are the same in any order.
"""

import math

import numpy as np

from stream_al.arrays import Matrix

# Two factors of 20 bits and a sum of 2**12 terms fit the 53 bits of a double.
BITS = 20


def on_grid(values: Matrix, largest: float | None = None) -> Matrix:
    """Round to BITS bits below `largest`, which must be given for anything that depends on the batch."""
    if largest is None:
        largest = float(np.abs(values).max(initial=0))
    # Adding a large number pushes the unwanted bits off the end.
    shift = math.ldexp(1.5, math.frexp(largest)[1] - BITS + 52)
    rounded: Matrix = np.add(values, shift, dtype=np.float64)
    rounded -= shift
    return rounded
