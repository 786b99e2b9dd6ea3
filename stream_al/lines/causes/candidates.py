"""The causes that a stop may have, and what speaks for each: the inputs of a conditional logit model.

A candidate's score is the sum of a score for its place and one for its reason. Most of their terms are
log-likelihood ratios, one for each aspect: how much more the stop resembles the labelled stops of this place
than all labelled stops, and those of this cause than those of its place.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from stream_al.arrays import Indices, Mask, Matrix, Vector
from stream_al.lines.causes.aspects import ASPECTS, OF_HALT, SAME_CODE
from stream_al.lines.causes.encoding import PLACE_CUES, Encoded
from stream_al.lines.causes.similarity import Similarity

SMOOTHING = 0.7  # In labels: how strongly a place or cause is drawn towards the larger group.
OTHER_MAKE = 0.15  # The weight of another machine's label, against 1 for a twin's.
# Of the labels with a stop's code, each counts this much of the one that is next nearer to it in time.
# So a code can change its meaning, and earlier stops keep the earlier meaning.
FADING = 0.75
SHARED = OF_HALT - 2  # The aspects from this one on can be compared between machines.

# The other terms, each with its weight before any label.
PLACE_TERMS = {"labels": -0.1, "is of the line": -1.4, "labels name the line's places": 1.0}
REASON_TERMS = {
    "labelled": 1.5,
    "labelled: labels": 1.9,
    "labelled: once": 0.1,
    "unnamed: reasons": -0.4,
    "unnamed: reasons seen once": 0.1,
    "unnamed: in the alarm list": 3.0,
    "borrowed": -3.0,
    "borrowed: labels": 1.3,
    "borrowed: from twins": 2.6,
    "unexplained": 0.0,
    "unexplained: places seen once": 1.8,
    "unexplained: labels": -0.4,
    "unnamed: a new code": 4.0,
}
PLACE_PRIOR = [*(each.for_place for each in ASPECTS), *PLACE_CUES.values(), *PLACE_TERMS.values()]
PRIOR = np.array([*PLACE_PRIOR, *(each.for_reason for each in ASPECTS), *REASON_TERMS.values()])


class Label(NamedTuple):
    """Places and reasons are numbered. The line's own places come first, and reason 0 is none."""

    place: int
    reason: int
    weight: float
    stop: int


@dataclass(slots=True)
class Candidates:
    """For some stops. In order: each labelled cause; each place, with a reason that has no name yet; the
    traced place, with each reason borrowed from other machines; and a place that nobody has named.
    """

    places: Indices  # By stop and candidate.
    possible: Mask
    unnamed: Mask  # Neither a label nor the alarm list gives its reason a name.
    place_terms: Matrix  # By term, stop and place.
    reason_terms: Matrix  # By term, stop and candidate.
    alike: Matrix  # By aspect, stop and label.

    def chances(self, weights: Vector) -> Matrix:
        weights = weights.astype(np.float32)
        of_place = _weighted(weights[: len(PLACE_PRIOR)], self.place_terms)
        scores = _weighted(weights[len(PLACE_PRIOR) :], self.reason_terms)
        scores += of_place[np.arange(len(scores))[:, None], self.places]
        scores[~self.possible] = -np.inf
        odds: Matrix = np.exp(scores - scores.max(1, keepdims=True))
        odds[odds < 1e-15] = 0  # Still smaller numbers would slow all arithmetic down.
        odds /= odds.sum(1, keepdims=True)
        return odds

    def gradient(self, slopes: Matrix) -> Vector:
        """By the weights, from that by each candidate's score."""
        _, count, places = self.place_terms.shape
        cells = self.places + places * np.arange(count)[:, None]
        by_place = np.bincount(cells.ravel(), slopes.ravel(), count * places).astype(np.float32)
        pairs = (self.place_terms, by_place), (self.reason_terms, slopes.ravel())
        return np.concatenate([terms.reshape(len(terms), -1) @ each for terms, each in pairs], dtype=float)


class LabelledStops:
    def __init__(self, stops: Encoded, labels: Sequence[Label], machines: Mask, twins: Mask) -> None:
        """In order of time. `machines` says which of the line's places report; `twins` is by two places."""
        self.place, self.reason, self.stop = np.array([(p, r, s) for p, r, _, s in labels]).T
        self.causes = sorted({(label.place, label.reason) for label in labels})
        numbers = {cause: number for number, cause in enumerate(self.causes)}
        self.cause = np.array([numbers[label.place, label.reason] for label in labels])
        self._line = line = len(machines)
        self.places = max(line, int(self.place.max()) + 1)
        of_line = self.place < line
        on_machine = of_line & machines[np.minimum(self.place, line - 1)]
        self.machine = np.where(on_machine, self.place, stops.traced)
        self.borrowed = np.unique(self.reason[of_line & (self.reason > 0)])
        self.cause_places = np.array([place for place, _ in self.causes])

        self._weights = np.array([label.weight for label in labels], np.float32)
        self._similarity, self._starts = Similarity(stops, self.machine), stops.start
        self._unknown = None if stops.known.all() else ~stops.known[:, None]
        self._coded = stops.coded[np.arange(len(labels)), self.machine]
        self._by_cause = _one_hot(self.cause, np.arange(len(self.causes)))
        self._by_place = _one_hot(self.cause_places, np.arange(self.places))
        self._by_reason = _one_hot(self.reason, self.borrowed)
        self._twins = twins[:, np.minimum(self.place, line - 1)] & of_line
        lends = of_line & (self.place != np.arange(line)[:, None])
        self._lent = (np.where(self._twins, 1, OTHER_MAKE) * lends).astype(np.float32)
        self._with_all_labels = self._by_counts(np.ones((1, len(labels)), bool))
        self.at_same_place = _one_hot(self.cause_places, self.place)  # By cause and label.

    def candidates(self, stops: Encoded, listed: Mask, held_out: Indices | None = None) -> Candidates:
        """`listed` says by stop and place where the alarm list names a reason.

        `held_out` has each stop's number. Its own labels are then left out.
        """
        count, aspects, line = len(stops.start), len(ASPECTS), self._line
        first, last = len(self.causes), len(self.causes) + self.places
        if held_out is None:
            weights: Matrix = self._weights[None]
            arrays: Sequence[Any] = [each.repeat(count, -2) for each in self._with_all_labels]
        else:
            weights = self._weights * (held_out[:, None] != self.stop)
            arrays = self._by_counts(weights > 0)
        places, possible, place_terms, reason_terms = arrays
        alike, lent = self._similarity.to(stops), weights * self._lent[stops.traced]
        if (same_code := (alike[SAME_CODE] > 0.5) & (self._coded * weights > 0)).any():
            weights = weights * _fading(same_code, self._starts <= stops.start[:, None])

        votes, usual = self._votes(alike, weights, self._by_cause, 0)
        labels = weights @ self._by_cause
        place_votes, place_labels = _product(votes, self._by_place), labels @ self._by_place
        of_place = ((place_votes + usual) / (place_labels + 1)).take(self.cause_places, 2)
        place_terms[:aspects, :, :-1] = _log_ratio(place_votes, place_labels, usual)
        place_terms[aspects : aspects + len(PLACE_CUES), :, :line] = stops.cues
        _named(PLACE_TERMS, place_terms)["labels"][:, :-1] = np.log1p(place_labels)
        reason_terms[:aspects, :, :first] = _log_ratio(votes, labels, of_place)
        terms = _named(REASON_TERMS, reason_terms)
        terms["labelled: labels"][:, :first] = np.log(labels + 1e-3)
        terms["unnamed: in the alarm list"][:, first : first + line] = listed
        new_code = terms["unnamed: a new code"][:, first : first + line]
        new_code[:] = stops.coded & (place_votes[SAME_CODE + 1, :, :line] < 0.01)

        at_traced = np.concatenate([alike[SHARED:OF_HALT], self._similarity.at_traced_place(stops)])
        of_twins = lent * self._twins[stops.traced]
        is_new = (at_traced[SAME_CODE + 1 - SHARED] * of_twins).sum(1) < 0.01
        new_code[np.arange(count), stops.traced] *= is_new
        votes, usual = self._votes(at_traced, lent, self._by_reason, SHARED)
        labels = lent @ self._by_reason
        reason_terms[SHARED:aspects, :, last:-1] = _log_ratio(votes, labels, usual) * 0.6
        terms["borrowed: labels"][:, last:-1] = np.log(labels + 1e-3)
        terms["borrowed: from twins"][:, last:-1] = of_twins @ self._by_reason / (labels + 1e-6)
        places[:, last:-1], possible[:, last:-1] = stops.traced[:, None], labels > 0

        if not stops.known.all():
            place_terms[:aspects] *= stops.known[:, :, None]
            reason_terms[:aspects] *= stops.known[:, :, None]
        unnamed = np.zeros(places.shape, bool)
        unnamed[:, first:last] = unnamed[:, -1] = True
        unnamed[:, first : first + line] = ~listed
        return Candidates(places, possible, unnamed, place_terms, reason_terms, alike)

    def _by_counts(self, present: Mask) -> tuple[Indices, Mask, Matrix, Matrix]:
        """The arrays of `Candidates`, with all that follows from which labels there are for each stop."""
        count, line, first, last = len(present), self._line, len(self.causes), len(self.causes) + self.places
        given = present @ self._by_cause
        at_place, total = given @ self._by_place, given.sum(1, keepdims=True)
        places = np.full((count, last + len(self.borrowed) + 1), self.places)
        places[:, :first], places[:, first:last] = self.cause_places, np.arange(self.places)
        possible = np.ones(places.shape, bool)
        possible[:, :first], possible[:, first + line : last] = given > 0, at_place[:, line:] > 0

        place_terms = np.zeros((len(PLACE_PRIOR), count, self.places + 1), np.float32)
        on_line = (at_place[:, :line].sum(1, keepdims=True) + 1) / (total + 1)
        terms = _named(PLACE_TERMS, place_terms)
        terms["is of the line"][:, :line] = 1
        terms["labels name the line's places"][:, :line] = np.log(on_line) * (at_place[:, :line] == 0)
        reason_terms = np.zeros((len(ASPECTS) + len(REASON_TERMS), *places.shape), np.float32)
        terms = _named(REASON_TERMS, reason_terms)
        terms["labelled"][:, :first] = terms["borrowed"][:, last:-1] = terms["unexplained"][:, -1] = 1
        terms["labelled: once"][:, :first] = given == 1
        terms["unnamed: reasons"][:, first:last] = np.log1p((given > 0) @ self._by_place)
        terms["unnamed: reasons seen once"][:, first:last] = np.log1p((given == 1) @ self._by_place)
        terms["unexplained: places seen once"][:, -1] = np.log1p((at_place[:, line:] == 1).sum(1))
        terms["unexplained: labels"][:, -1] = np.log1p(total[:, 0])
        return places, possible, place_terms, reason_terms

    def matches(self, candidates: Candidates, labels: Indices) -> Mask:
        """Which candidates would have been right about these held-out labels."""
        unnamed = np.zeros(self.places, int)
        reasons = np.concatenate([[reason for _, reason in self.causes], unnamed, self.borrowed, [-1]])
        at_place = (candidates.places == self.place[labels, None]) & candidates.possible
        right: Mask = at_place & (reasons == self.reason[labels, None])
        # A reason that no other label names is the unnamed one of its place.
        first = len(self.causes)
        is_new = ~right[:, :first].any(1, keepdims=True)
        right[:, first : first + self.places] |= is_new & at_place[:, first : first + self.places]
        right[:, -1] = ~right.any(1)
        return right

    def _votes(self, alike: Matrix, weights: Matrix, groups: Matrix, first: int) -> tuple[Matrix, Matrix]:
        """By aspect and stop: the summed similarity to each group's labels, and the mean one to all."""
        votes = alike * weights
        if self._unknown is None:
            usual = (votes.sum(2, keepdims=True) + 0.5) / (weights.sum(1, keepdims=True) + 3)
        else:  # A label that lacks an aspect is as similar in it as the others are.
            missing = self._unknown[first:] * weights
            votes *= ~self._unknown[first:]
            usual = (votes.sum(2, keepdims=True) + 0.5) / ((weights - missing).sum(2, keepdims=True) + 3)
            votes += missing * usual
        return _product(votes, groups), usual


def _named(names: Collection[str], terms: Matrix) -> dict[str, Matrix]:
    """Views of the last terms."""
    return dict(zip(names, terms[-len(names) :], strict=True))


def _fading(same_code: Mask, earlier: Mask) -> Matrix:
    ranks = same_code.cumsum(1, dtype=np.float32)
    ranks -= (same_code & earlier).sum(1, keepdims=True, dtype=np.float32)
    between = np.minimum(np.where(earlier, -ranks, ranks - 1), 30)
    factors: Matrix = np.exp(between * same_code * np.float32(np.log(FADING)))
    return factors


def _log_ratio(votes: Matrix, labels: Matrix, usual: Matrix) -> Matrix:
    ratios: Matrix = np.log((votes / usual + SMOOTHING) / (labels + SMOOTHING))
    return ratios


def _one_hot(values: Indices, groups: Indices) -> Matrix:
    result: Matrix = (values[:, None] == groups).astype(np.float32)
    return result


def _product(left: Matrix, right: Matrix) -> Matrix:
    """As `left @ right`, but in one call of BLAS."""
    return (left.reshape(-1, left.shape[-1]) @ right).reshape(*left.shape[:-1], right.shape[1])


def _weighted(weights: Vector, terms: Matrix) -> Matrix:
    sums: Matrix = weights @ terms.reshape(len(terms), -1)
    return sums.reshape(terms.shape[1:])
