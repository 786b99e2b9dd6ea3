"""A 90% interval for the true minutes of each row.

Most causes have a few answers, and a few long stops hold most minutes, so a normal interval from the answers
alone would be far off. We start from the model's probabilities, add up three ways in which they err, and
take the beta distribution with that mean and variance. docs/guides/report.md has the method in words.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import betaincinv

from stream_al.arrays import Indices, Vector
from stream_al.report.history.bookings import Bookings

TAIL = 0.05
LEAST_ANSWERS = 10
TRUSTED = 0.9  # An answer that is this likely to be right is taken as true.
RULE_TRUST = 0.7  # In a rule's label. The rest goes by the model.
DOUBT = 0.03  # The share of the model's probability that counts as not explained, however well it has done.
DOUBT_ANSWERS = 20  # Of the overconfidence that so many answers show, half is believed.
UNNAMED = 0.5  # The share of what is not explained whose cause nobody has named yet.
EVEN = 0.5  # The share of the remainder that all causes get alike. The rest goes by their minutes.
HUGE = 0.05  # The share of a slice's lost time from which one unexplained stop is treated apart.
# The weights of the three variances.
BY_STOP = 1.5  # Above 1, as stops come in bursts.
BY_CAUSE = 2.0  # The variance of a cause's log odds, which each of its answers reduces.
TOGETHER = 0.75  # The correlation between the causes of two stops that are not explained.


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
    slices, count = int(max(stops.slice.max(initial=0), rows[0].max(initial=0))) + 1, len(stops.slice)

    def by_slice(weights: Vector) -> Vector:
        return np.bincount(stops.slice, weights, slices).astype(float)[rows[0]]

    def by_row(weights: Vector, values: csr_array) -> Vector:
        adder = csr_array((weights, (stops.slice, np.arange(count))), (slices, count))
        sums: Vector = (adder @ values).toarray()[rows]
        return sums

    enough = len(answers.cause) >= LEAST_ANSWERS
    trust = np.where((bookings.trust >= TRUSTED) | (not enough), 1, bookings.trust) * bookings.answered
    trust[bookings.ruled] = RULE_TRUST
    believed = bookings.guesses.multiply(((1 - trust) * (1 - _doubt(answers)))[:, None])
    causes = csr_array(believed + bookings.probabilities.multiply(trust[:, None]))[stops.booking]
    chances, rest = causes @ members, np.maximum(1 - causes.sum(axis=1), 0)
    seconds = stops.seconds * (trust[stops.booking] < 1)
    known, most = by_row(stops.seconds - seconds, chances), by_slice(seconds)
    if not enough:
        return np.where(most > 0, np.nan, known), np.where(most > 0, np.nan, known)

    share, squares = (_unexplained_shares(stops.seconds @ causes) @ members)[rows[1]], chances.power(2)
    answered = (np.bincount(answers.cause, answers.trust, members.shape[0]) @ members)[rows[1]]

    def interval(seconds: Vector) -> list[Vector]:
        """A stop is in a row with the chance `chances + rest * share`."""

        def spread(weights: Vector) -> Vector:
            """The weighted sum of p (1 - p) over the stops."""
            own = by_row(weights, chances - squares) - 2 * share * by_row(weights * rest, chances)
            total: Vector = own + share * by_slice(weights * rest) - share**2 * by_slice(weights * rest**2)
            return total.clip(0)

        most, unexplained = by_slice(seconds), by_slice(seconds * rest)
        variance = (
            BY_STOP * spread(seconds**2)
            + BY_CAUSE * spread(seconds) ** 2 / (answered + 1)
            + TOGETHER * unexplained**2 * share * (1 - share)
        )
        mean = (by_row(seconds, chances) + share * unexplained) / np.maximum(most, 1e-9)
        mean = mean.clip(1e-9, 1 - 1e-9)
        size = np.clip(mean * (1 - mean) * most**2 / np.maximum(variance, 1e-9) - 1, 0.01, 1e6)
        return [most * betaincinv(mean * size, (1 - mean) * size, tail) for tail in (TAIL, 1 - TAIL)]

    low, high = interval(seconds)
    if (huge := seconds * rest > HUGE * np.bincount(stops.slice, stops.seconds)[stops.slice]).any():
        # Such a stop is far from the beta's shape. But it can only add to a row, and only its own length.
        least, greatest = interval(seconds * ~huge)
        low, high = np.maximum(low, least), np.minimum(high, greatest + by_slice(seconds * huge))
    return known + low, known + high


def _doubt(answers: Bookings) -> float:
    """The share of the model's probability to hold back. It grows if the answers got less than was due."""
    later = np.argsort(answers.start)[len(answers.start) // 2 :]  # The first ones met an untrained model.
    guesses, count = answers.guesses[later], len(later)
    due, given = guesses.power(2).sum(), guesses.multiply(answers.probabilities[later]).sum()
    overconfidence = max(1 - given / due, 0) if due else 0
    return float(DOUBT + (1 - DOUBT) * overconfidence * count / (count + DOUBT_ANSWERS))


def _unexplained_shares(seconds: Vector) -> Vector:
    """Where time that is not explained truly belongs. The first cause stands for those without a name."""
    named = seconds[1:]
    shares = (1 - EVEN) * named / max(named.sum(), 1e-9) + EVEN * (named > 0) / max((named > 0).sum(), 1)
    return np.append(1 - (1 - UNNAMED) * shares.sum(), (1 - UNNAMED) * shares)
