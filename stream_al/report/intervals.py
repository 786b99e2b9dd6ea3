"""A 90% interval for the true minutes of each row.

A stop that a person has answered is known. For the others, the model's probabilities are corrected by
the answers, each weighted by the inverse of its chance (Zrnic and Candès 2024). Their normal interval
needs many answers in each row, and most rows have a few or none. So we keep a prior, and treat stops
with the same cause and code as a group, in which the model is right or wrong for all together.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import betaincinv

from stream_al.arrays import Indices, Matrix, Vector
from stream_al.report.history.attributions import Booked

TAIL = 0.05
MODEL_WEIGHT = 4.0  # Within a group, the model's probabilities count as this many answers.
INDEPENDENCE = 1.5  # The lower, the more a group's stops are wrong together.
DOUBT = 0.1  # Before any answer, the share of the model's probability that we give to the other places.
DOUBT_WEIGHT = 20.0  # That share counts as this many answers.
LEAST_DOUBT = 0.01
REASON_DOUBT = 0.05  # The share that we give to the place's other reasons.
UNSEEN = 0.2  # Of a place's stops whose reason has no name, the share whose reason is not yet in the report.
CELLS_AT_ONCE = 10_000
UNNAMED = Booked("\0", "\0")  # Stands for every place that has no row. So a lone cause is not certain.


class Guesses(NamedTuple):
    """What the model thought of some stops. Causes and groups are given by their numbers."""

    group: Indices
    causes: Indices  # For each stop, its few likeliest.
    probabilities: Matrix


class Beliefs:
    """How likely each cause is for a stop, given the model's guess and all the answers."""

    def __init__(
        self, causes: list[Booked], groups: int, asked: Guesses, answers: Indices, chances: Vector
    ) -> None:
        """`asked` has the guesses that were made before `answers` were known."""
        self.size = len(causes)
        places = np.unique([cause.place or "" for cause in causes], return_inverse=True)[1]
        named = np.array([cause.reason is not None for cause in causes])
        same_place = places[:, None] == places
        self._background = np.array([cause.place is not None for cause in causes]) / same_place.sum(axis=1)
        self._background /= max(self._background.sum(), 1)

        weights = 1 / chances
        right = places[asked.causes[:, 0]] == places[answers]
        sure = (asked.probabilities * (places[asked.causes] == places[asked.causes[:, :1]])).sum(axis=1)
        count = weights.sum() ** 2 / (weights**2).sum() if len(weights) else 0.0
        overconfidence = np.average(sure - right, weights=weights) if count else 0.0
        doubt = max((DOUBT_WEIGHT * DOUBT + count * overconfidence) / (DOUBT_WEIGHT + count), LEAST_DOUBT)

        # Where people give reasons, a stop that is booked under a place alone has one too.
        with_reason = named[answers].mean() if len(answers) else 0.0
        siblings = same_place & named
        siblings = siblings / np.maximum(siblings.sum(axis=1, keepdims=True), 1)
        moved = np.where(named, REASON_DOUBT, with_reason)[:, None]
        spread = (1 - moved) * np.eye(self.size) + moved * (1 - UNSEEN) * siblings
        self._spread = (1 - doubt) * spread + doubt * self._background

        total = np.bincount(asked.group, weights, groups)
        self.answered: Vector = total**2 / np.maximum(np.bincount(asked.group, weights**2, groups), 1)
        shares = weights / total[asked.group]
        self._answers = csr_array((shares, (asked.group, answers)), shape=(groups, self.size))

    def of(self, group: Indices, probabilities: Matrix) -> Matrix:
        rest = np.maximum(1 - probabilities.sum(axis=1, keepdims=True), 0)
        model = probabilities @ self._spread + rest * self._background
        trust = (self.answered / (self.answered + MODEL_WEIGHT))[group, None]
        beliefs: Matrix = (1 - trust) * model + trust * self._answers[group].toarray()
        return beliefs


class Unanswered(NamedTuple):
    """The stops whose cause is uncertain. A slice is all that shares a shift, day or product."""

    guesses: Guesses
    booked: Indices
    slice: Indices
    seconds: Vector


def bounds(
    beliefs: Beliefs, stops: Unanswered, targets: Indices, rows: tuple[Indices, Indices]
) -> tuple[Vector, Vector]:
    """The least and most seconds of these stops that truly belong to each row.

    A row is a slice and a target. `targets` gives each cause its target, or -1 if it is in no row.
    """
    slices = int(max(stops.slice.max(initial=0), rows[0].max(initial=0))) + 1
    members = (targets[:, None] == np.arange(targets.max(initial=0) + 1)).astype(float)
    key = (stops.guesses.group * beliefs.size + stops.booked) * slices + stops.slice
    _, example, cell = np.unique(key, return_index=True, return_inverse=True)
    seconds, squares = np.bincount(cell, stops.seconds), np.bincount(cell, stops.seconds**2)
    shares = stops.guesses.probabilities * (stops.seconds / seconds[cell])[:, None]
    place = np.repeat(cell, shares.shape[1]), stops.guesses.causes.ravel()
    probabilities = csr_array((shares.ravel(), place), shape=(len(example), beliefs.size))

    # The most, the mean and the variance: of what a row keeps of its own stops, and gains from others.
    sums = np.zeros((2, 3, slices, members.shape[1]))
    for start in range(0, len(example), CELLS_AT_ONCE):
        part = slice(start, start + CELLS_AT_ONCE)
        group, count = stops.guesses.group[example[part]], len(example[part])
        chance = np.clip(beliefs.of(group, probabilities[part].toarray()) @ members, 0, 1)
        together = 1 / (INDEPENDENCE + beliefs.answered[group] + 1)
        scale = together * seconds[part] ** 2 + (1 - together) * squares[part]
        moments = seconds[part, None], seconds[part, None] * chance, scale[:, None] * chance * (1 - chance)
        own = members[stops.booked[example[part]]]
        by_slice = csr_array(
            (np.ones(count), (stops.slice[example[part]], np.arange(count))), (slices, count)
        )
        for side, mask in enumerate((own, 1 - own)):
            for number, moment in enumerate(moments):
                sums[side, number] += by_slice @ (mask * moment)

    most, mean, variance = sums[:, :, rows[0], rows[1]].transpose(1, 0, 2)
    below, above = _reach(most, mean, variance)
    return mean.sum(axis=0) - np.hypot(*below), mean.sum(axis=0) + np.hypot(*above)


def _reach(most: Matrix, mean: Matrix, variance: Matrix) -> tuple[Matrix, Matrix]:
    """The reach below and above the mean. A beta distribution keeps the skew that long stops cause."""
    share = np.clip(mean / np.maximum(most, 1e-9), 1e-6, 1 - 1e-6)
    size = np.clip(share * (1 - share) * most**2 / np.maximum(variance, 1e-9) - 1, 0.01, 1e6)
    low, high = (most * betaincinv(share * size, (1 - share) * size, tail) for tail in (TAIL, 1 - TAIL))
    return np.maximum(mean - low, 0), np.maximum(high - mean, 0)
