"""Follows a stream's state from its last label on, as far as the labels have shown that states last."""

from bisect import bisect_left
from collections.abc import Mapping
from operator import attrgetter
from typing import NamedTuple, Protocol

import numpy as np

from stream_al.arrays import Indices, Matrix, Snapshot, Vector
from stream_al.learners.base import Example, Learner, Rows, Scores
from stream_al.rows.persistence import changes, filters
from stream_al.rows.persistence.profiles import Profiles

HORIZON = 128  # The most rows that a label makes the filters go over again.
BIAS_ROWS = 3
REVIEW_EVERY, REVIEWED_ROWS, REVIEWED_LABELS = 500, 256, 64
MEMORY = 0.995  # With each new label, the earlier ones keep this share of their effect on the weights.
SLIPS = 0.03  # The share of each filter's belief that is left to the learner: the last label may be wrong.
ORDERED_PRIOR, SHUFFLED_PRIOR = 0.6, 0.05  # The filters' weight before any label, by the features' order.
LEAST_WEIGHT = 0.1  # Below this, the learner's scores are left exactly as they are.
# Filters with less weight than this are judged on only one label in so many, since that takes time.
HOPELESS_WEIGHT, SAMPLED = 0.02, 4
LEAST_DOUBT = 0.02

_number = attrgetter("number")


class History(Protocol):
    """The stream that is tracked."""

    @property
    def learner(self) -> Learner: ...

    @property
    def recent(self) -> range:
        """The numbers of the cases that are still known."""

    def recent_rows(self, first: int, end: int) -> Rows: ...

    def score(self, rows: Rows) -> Scores:
        """Each row on its own."""


class Track(NamedTuple):
    """The filters' way since a label. All but `first` and `labelled` speak only of `classes`."""

    labelled: int  # The case of that label.
    classes: Indices
    successors: Matrix
    overrated: Vector
    first: int  # The case of the first row of the next two.
    beliefs: Matrix
    by_learner: Matrix

    def at(self, number: int) -> "Track | None":
        """Only this case's row, if there is one."""
        if not 0 <= (row := number - self.first) < len(self.beliefs):
            return None
        return Track(*self[:4], number, self.beliefs[row : row + 1], self.by_learner[row : row + 1])


class StateTracker:
    """Weighs the filters against each other, and against the learner alone, by how they predict labels."""

    def __init__(self, history: History) -> None:
        self._history = history
        self._fits = np.zeros(filters.COUNT + 1)  # Fading log-likelihoods. The last is the learner's own.
        self._weights = np.zeros(filters.COUNT)
        self._profiles = Profiles()
        self._steps: Vector = np.zeros(0)
        self._ordered, self._active = False, True
        self._next_review = 0
        self._track: Track | None = None
        self._weight = 0.0

    @property
    def persistence(self) -> float:
        """From 0 to 1: the weight of the filters in the scores."""
        track = self._track
        if self._weight and track and self._history.recent.stop <= track.first + len(track.beliefs):
            return self._weight
        return 0.0

    def follow(self, rows: Rows, scores: Scores) -> Scores:
        """The scores of the next cases, each in the light of those before it."""
        if not (track := self._now()):
            return scores
        self._track = self._advance(track, rows.features, scores.probabilities)
        return self._blend(self._track, scores)

    def preview(self, rows: Rows, scores: Scores) -> Scores:
        """As `follow`, for cases of which any one could be the next. Nothing is changed."""
        if not (self._weight and (track := self._now())):
            return scores
        each = []
        for row in (slice(index, index + 1) for index in range(len(rows))):
            own = Scores(scores.probabilities[row], scores.utility[row])
            each.append(self._blend(self._advance(track, rows.features[row], own.probabilities), own))
        return Scores(
            np.vstack([one.probabilities for one in each]), np.hstack([one.utility for one in each])
        )

    def judge(self, example: Example) -> None:
        """Call before the learner learns a label, and `restart` after."""
        number, recent = example.number, self._history.recent
        if not self._active or number not in recent:
            return
        if np.add.reduce(self._weights) < HOPELESS_WEIGHT and number % SAMPLED:
            return
        earlier = (examples := self._in_order())[: bisect_left(examples, number, key=_number)]
        first = number
        if earlier:
            track = self._now() if number == recent[-1] else None
            self._rate(track or self._replay(earlier, number), example.label)
            if earlier[-1].label == example.label:
                first = max(earlier[-1].number + 1, number - HORIZON, recent.start)
        rows = self._history.recent_rows(first, number + 1)
        self._profiles = self._profiles.with_rows(rows.features, example.label)

    def retract(self, *labels: int) -> None:
        """Call after the learner has lost labels of these classes: taken back, or merged into another."""
        for label in labels:
            self._profiles = self._profiles.without(label)
        if self._now():
            self.restart()

    def restart(self) -> None:
        """Go on from the latest label."""
        self._track, recent = None, self._history.recent
        has_labels = bool(self._history.learner.examples and recent)
        if has_labels and recent.stop >= self._next_review:
            self._review(np.array([example.label for example in self._in_order()[-REVIEWED_LABELS:]]))
        # Filters without weight need not follow each row: `judge` goes over the rows when a label comes.
        if has_labels and self._active and self._weight:
            self._track = self._replay(self._in_order(), recent[-1])

    def learned(self) -> Snapshot:
        """What changes only with a label."""
        return {
            "fits": self._fits,
            "profiles": self._profiles.moments,
            "steps": self._steps,
            "review": [self._ordered, self._active, self._next_review],
        }

    def position(self) -> Snapshot:
        """What changes with each case."""
        return {"track": track._asdict() if (track := self._now()) else None}

    def restore(self, parts: Mapping[str, Snapshot]) -> None:
        """`parts` are `learned` and `position`. A state from before they were saved has neither."""
        if not parts:
            return
        learned, track = parts["learned"], parts["position"]["track"]
        self._fits, self._steps = learned["fits"], learned["steps"]
        self._profiles = Profiles(learned["profiles"])
        self._ordered, self._active, self._next_review = learned["review"]
        self._track = Track(**track) if track else None
        if len(self._fits) > filters.COUNT + 1:
            self._fits = self._fits[[*filters.FORMAT_2_COLUMNS, -1]]
        if self._track and self._track.beliefs.shape[2] > filters.COUNT:
            self._track = self._track._replace(beliefs=self._track.beliefs.take(filters.FORMAT_2_COLUMNS, 2))
        if self._next_review:  # Until the first label, no filter has any weight.
            self._weigh()

    def _in_order(self) -> list[Example]:
        return sorted(self._history.learner.examples, key=_number)

    def _now(self) -> Track | None:
        return self._track.at(self._history.recent.stop - 1) if self._track else None

    def _review(self, labels: Indices) -> None:
        """The filters cost time, so they stop on a stream whose order means nothing."""
        end = self._history.recent.stop
        features = self._history.recent_rows(end - REVIEWED_ROWS, end).features
        self._steps = changes.usual_steps(features)
        self._ordered = changes.features_last(features, self._steps)
        self._active = self._ordered or changes.labels_may_last(labels)
        self._next_review = end + min(end, REVIEW_EVERY)
        self._weigh()

    def _rate(self, track: Track, label: int) -> None:
        if label in (classes := track.classes.tolist()):  # Nobody could have predicted a new class.
            own = track.by_learner.item(-1, place := classes.index(label))
            chances = np.concatenate([(1 - SLIPS) * track.beliefs[-1, place] + SLIPS * own, [own]])
            self._fits = MEMORY * self._fits + np.log(chances + 0.02 / len(track.classes))
            self._weigh()

    def _weigh(self) -> None:
        prior = ORDERED_PRIOR if self._ordered else SHUFFLED_PRIOR
        odds = np.exp(self._fits - self._fits.max())
        weights = odds[:-1] * prior / filters.COUNT
        self._weights = weights / (weights.sum() + odds[-1] * (1 - prior))
        total = min(float(self._weights.sum()), 1.0)
        self._weight = total if total >= LEAST_WEIGHT else 0.0

    def _replay(self, examples: list[Example], last: int) -> Track:
        """From the last of these examples to the case `last`, with the learner as it is now."""
        labelled, history = examples[-1].number, self._history
        sequence = np.array([example.label for example in examples])
        classes = np.bincount(sequence).nonzero()[0]
        sequence = classes.searchsorted(sequence)
        first = min(max(labelled, last - HORIZON, history.recent.start), last)
        rows = history.recent_rows(first + 1 - BIAS_ROWS, last + 1)
        probabilities, until = history.score(rows).probabilities, len(rows) - (last - first)
        before = _among(probabilities[:until], classes)
        track = Track(
            labelled,
            classes,
            filters.transitions(sequence, len(classes)),
            filters.bias(before, sequence[-1]) if first == labelled else np.ones(len(classes)),
            first,
            filters.after_label(sequence[-1], len(classes), max(first - labelled, 0))[None],
            before[-1:],
        )
        return self._advance(track, rows.features[until:], probabilities[until:]) if first < last else track

    def _advance(self, start: Track, features: Matrix, probabilities: Matrix) -> Track:
        """`start` has one row, and the features are of the cases after it."""
        before = self._history.recent_rows(start.first, start.first + 1).features
        path = np.concatenate([before, features])[:, : len(self._steps)]
        evidence = filters.Evidence(
            np.concatenate([start.by_learner, _among(probabilities, start.classes)]),
            self._profiles.probabilities(features, start.classes),
            changes.jumps(path[1:] - path[:-1], self._steps),
        )
        beliefs = filters.run(start.beliefs[0], evidence, start.overrated, start.successors)
        return Track(*start[:5], beliefs, evidence.by_learner)

    def _blend(self, track: Track, scores: Scores) -> Scores:
        if not (weight := self._weight):
            return scores
        # A class that only a rule has named keeps its probability.
        probabilities = scores.probabilities.astype(np.float64).round(8)
        shares = probabilities.take(track.classes, 1).sum(1, keepdims=True)
        mixed = (track.beliefs[1:] * ((1 - SLIPS) * self._weights)).sum(2)
        mixed += (1 - (1 - SLIPS) * weight) * track.by_learner[1:]
        probabilities[:, track.classes] = shares * mixed
        ordered = np.sort(mixed, axis=1)
        doubt = 1 + LEAST_DOUBT - ordered[:, -1] + ordered[:, :-1].max(1, initial=0)
        # A missed change costs until the next label. So a label is worth more the older the last one is.
        ages = (np.arange(len(doubt)) + track.first + 3 - track.labelled) / 20
        logs = (1 - weight) * np.log(1e-3 - np.minimum(scores.utility, 0)) - weight * np.log(
            doubt * ages * ages
        )
        return Scores(probabilities, -np.exp(logs))


def _among(probabilities: Matrix, classes: Indices) -> Matrix:
    """Rounded, so that the last bits of a matrix product cannot show."""
    some: Matrix = probabilities.take(classes, 1).astype(np.float64).round(8) + 1e-9
    some /= some.sum(1, keepdims=True)
    return some
