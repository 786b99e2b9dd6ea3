"""A 90% interval for the true minutes of each row."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import betaincinv

from stream_al.arrays import Indices, Vector
from stream_al.report.history.bookings import Bookings

TAIL = 0.05
LEAST_ANSWERS = 10
DOUBT = 0.1


class Stops(NamedTuple):
    """The time of each stop in each slice. A slice is all that shares a shift, day or product."""

    booking: Indices
    slice: Indices
    seconds: Vector


def bounds(
    bookings: Bookings, answers: Bookings, stops: Stops, members: csr_array, rows: tuple[Indices, Indices]
) -> tuple[Vector, Vector]:
    """The least and most seconds that truly belong to each row, or NaN if no interval can be trusted.

    A row is a slice and a target. `members` has a row for each cause, with a 1 in its target's column.
    """
    slices = int(max(stops.slice.max(initial=0), rows[0].max(initial=0))) + 1
    answered = bookings.answered[stops.booking]
    chances = (bookings.probabilities @ members)[stops.booking]

    def by_row(weights: Vector, values: csr_array) -> Vector:
        by_slice = csr_array((weights, (stops.slice, np.arange(len(weights)))), (slices, len(weights)))
        sums: Vector = (by_slice @ values).toarray()[rows]
        return sums

    def by_slice(weights: Vector) -> Vector:
        return np.bincount(stops.slice, weights, slices).astype(float)[rows[0]]

    seconds = stops.seconds * ~answered
    known, most = by_row(stops.seconds * answered, chances), by_slice(seconds)
    if len(answers.cause) < LEAST_ANSWERS:
        return np.where(most > 0, np.nan, known), np.where(most > 0, np.nan, known)
    counts = np.bincount(answers.cause, minlength=members.shape[0]) @ members
    background = ((counts + 0.5) / (len(answers.cause) + 0.5 * members.shape[1] + 1))[rows[1]]
    rest = 1 - (1 - DOUBT) * bookings.probabilities.sum(axis=1)[stops.booking]
    mean = (1 - DOUBT) * by_row(seconds, chances) + background * by_slice(seconds * rest)
    variance = by_row(seconds**2, chances - chances.power(2)) + background * by_slice(seconds**2 * rest)
    variance += 0.3 * mean**2 * (1 - mean / np.maximum(most, 1e-9)) / (counts[rows[1]] + 1)
    share = np.clip(mean / np.maximum(most, 1e-9), 1e-6, 1 - 1e-6)
    size = np.clip(share * (1 - share) * most**2 / np.maximum(variance, 1e-9) - 1, 0.01, 1e6)
    low, high = (most * betaincinv(share * size, (1 - share) * size, tail) for tail in (TAIL, 1 - TAIL))
    return known + low, known + high
