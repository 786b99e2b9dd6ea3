"""Which labels a line's learner holds, how much each counts, and when its weights are fitted again."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple
from zlib import crc32

import numpy as np
from msgspec.structs import replace

from stream_al.arrays import Snapshot
from stream_al.config import StreamSettings
from stream_al.engine.case_store import CaseStore
from stream_al.lines.causes.candidates import PRIOR
from stream_al.lines.causes.model import CauseModel, Example
from stream_al.lines.classes import Causes
from stream_al.lines.evidence import Evidence
from stream_al.lines.stop import Stop

GROWTH, MOST_BETWEEN_FITS = 0.15, 30  # The weights are fitted when this share of the labels is new.
EVICTED = 0.1  # The share of a full model that goes at once.
RULE_LABELS, RULE_WEIGHT = 150, 0.3  # The latest that are held, and the weight of each until people disagree.
MOST_PARTS = 8  # Of one label.
UNSEEN_PART = 0.5  # The weight of a part whose start the machines' reports do not show.
TERMS = crc32(PRIOR.tobytes())  # Changes with the model's terms, which saved weights must fit.


class Lesson(NamedTuple):
    """A label for a stop, or for the part of it from `offset` on."""

    stop: int
    offset: float
    seconds: float | None  # Only where a person has split the stop.
    label: int
    weight: float
    by_person: bool


class Training:
    """The model follows from the places and the lessons, so a restore neither fits nor compares anything."""

    def __init__(
        self,
        settings: StreamSettings,
        store: CaseStore[Stop],
        classes: Causes,
        trust: Callable[[Stop], float],
    ) -> None:
        self.places: list[str] = []
        self.lessons: list[Lesson] = []
        self.weights = PRIOR
        self._settings, self._store, self._classes, self._trust = settings, store, classes, trust
        self._answered: list[int] = []  # The stops whose labels are held, from people and from rules.
        self._ruled: list[int] = []
        self._until_fit = self._until_rules = 0
        self._refitted = False
        self._model: CauseModel | None = None

    @property
    def model(self) -> CauseModel:
        if self._model is None:
            names = self._classes.names
            examples = [
                Example(each.stop, self._evidence(each), names[each.label], each.weight, each.by_person)
                for each in self.lessons
            ]
            self._model = CauseModel(self._settings, self.places, examples, self._classes.current_name)
        return self._model

    def meet(self, places: Iterable[str]) -> None:
        if new := [place for place in dict.fromkeys(places) if place not in self.places]:
            self.places, self._model = [*self.places, *new], None

    def forget(self, places: set[str]) -> None:
        if places:
            self.places, self._model = [place for place in self.places if place not in places], None

    def note(self, stop: Stop, rule_labels: Mapping[int, int]) -> None:
        """A stop's training label has come, changed or gone."""
        was_answered, was_ruled = stop.number in self._answered, stop.number in self._ruled
        self._answered = [number for number in self._answered if number != stop.number]
        if is_answered := bool(stop.evidence and stop.trained and stop.trained.trusted):
            self._answered.append(stop.number)
            self._evict()
        self._until_rules -= 1
        if not (is_answered or was_answered or was_ruled or self._until_rules <= 0):
            return  # A rule may label every stop, so its labels are learned a few at a time.
        self._ruled = sorted(rule_labels)[-RULE_LABELS:]
        self._until_rules = len(self._ruled) // 10
        self._until_fit -= is_answered
        self.update()
        if was_answered or (is_answered and self._until_fit <= 0):
            self._fit()

    def update(self, *, anew: bool = False) -> None:
        """Read the held stops' labels again. `anew` is for when their evidence or names have changed."""
        kept = self._store.kept
        answered = [kept[number] for number in self._answered]
        agree = [stop.rule.label == stop.human.label for stop in answered if stop.rule and stop.human]
        weight = round(RULE_WEIGHT * ((sum(agree) + 2) / (len(agree) + 2)) ** 4, 4)
        lessons = [lesson for stop in answered for lesson in self._lessons(stop)]
        ruled = (kept[number] for number in self._ruled if number in kept)
        lessons += (
            Lesson(stop.number, 0.0, None, stop.trained.label, weight, False)
            for stop in ruled
            if stop.evidence and stop.trained
        )
        if anew or lessons != self.lessons:
            self.lessons, self._model = lessons, None

    def note_end(self, stop: Stop) -> None:
        """A labelled stop has ended. Weights that were fitted for its label saw only its beginning."""
        self.update(anew=True)
        if self._answered[-1:] == [stop.number] and self._until_fit == self._labels_between_fits:
            self._fit()

    def take_refitted(self) -> bool:
        """Whether the weights have been fitted since the last call."""
        refitted, self._refitted = self._refitted, False
        return refitted

    def snapshot(self) -> Snapshot:
        return {
            "places": self.places,
            "lessons": self.lessons,
            "terms": TERMS,
            "weights": self.weights,
            "held": [self._answered.copy(), self._ruled],
            "until": [self._until_fit, self._until_rules],
            "refitted": self._refitted,
        }

    def restore(self, snapshot: Snapshot, rule_labels: Mapping[int, int]) -> None:
        if snapshot.get("terms") == TERMS:
            self.places, self.weights = list(snapshot["places"]), snapshot["weights"]
            self.lessons, self._refitted = list(map(Lesson._make, snapshot["lessons"])), snapshot["refitted"]
            self._answered, self._ruled = map(list, snapshot["held"])
            self._until_fit, self._until_rules = snapshot["until"]
            return
        # Another model wrote this state, so learn its labels again.
        self.meet(snapshot.get("places") or snapshot.get("machines", ()))
        self.relearn(rule_labels)

    def relearn(self, rule_labels: Mapping[int, int]) -> None:
        """Learn all of the store's labels at once."""
        stops = sorted(self._store.by_id.values(), key=lambda stop: stop.number)
        self.meet(place for stop in stops for each in stop.all_evidence() for place in each.places)
        self._answered = [
            stop.number for stop in stops if stop.evidence and stop.trained and stop.trained.trusted
        ]
        self._ruled = sorted(rule_labels)[-RULE_LABELS:]
        self._evict()
        self.update()
        self._fit()

    def _fit(self) -> None:
        self.weights, self._refitted = self.model.fit(), True
        self._until_fit = self._labels_between_fits

    @property
    def _labels_between_fits(self) -> int:
        return min(int(np.ceil(GROWTH * len(self._answered))), MOST_BETWEEN_FITS)

    def _evict(self) -> None:
        """The oldest labels go first of those that have most others like them. A rare cause keeps its own."""
        if len(self._answered) <= (most := self._settings.max_labels):
            return
        later, ranks = Counter[object](), {}
        for number in sorted(self._answered, reverse=True):
            stop = self._store.kept[number]
            cause = stop.trained and stop.trained.label
            later.update([cause, signal := (cause, stop.evidence and stop.evidence.signal)])
            ranks[number] = later[signal] * later[cause] ** 0.5
        staying = set(sorted(ranks, key=ranks.__getitem__)[: most - int(EVICTED * most)])
        self._answered = [number for number in self._answered if number in staying]

    def _lessons(self, stop: Stop) -> Iterator[Lesson]:
        assert stop.trained
        weight, offsets = round(max(self._trust(stop), 0.01), 2), [part.offset for part in stop.parts or ()]
        if not stop.human_parts or len(stop.human_parts) == 1:
            offset = self._part_meant(stop, stop.trained.label) if offsets else 0.0
            yield Lesson(stop.number, offset, None, stop.trained.label, weight, True)
            return
        ends = [*(offset for offset, _ in stop.human_parts[1:]), stop.duration]
        for (offset, label), end in zip(stop.human_parts[:MOST_PARTS], ends, strict=False):
            if label is not None:
                seen = next((each for each in (0.0, *offsets) if abs(each - offset) < 1), None)
                seconds = None if end is None else max(end - offset, 0)
                share = UNSEEN_PART if seen is None else 1
                yield Lesson(
                    stop.number, offset if seen is None else seen, seconds, label, weight * share, True
                )

    def _part_meant(self, stop: Stop, label: int) -> float:
        """A label is about the stop's first part, unless it names the place of a later one."""
        place_of = self._classes.place_of
        parts = [(0.0, stop.likeliest), *((part.offset, part.likeliest) for part in stop.parts or ())]
        return next(
            (offset for offset, each in parts if each and place_of(each[0][0]) == place_of(label)), 0.0
        )

    def _evidence(self, lesson: Lesson) -> Evidence:
        stop = self._store.kept[lesson.stop]
        offset, evidence = 0.0, stop.evidence
        for part in stop.parts or ():
            if part.offset <= lesson.offset:
                offset, evidence = part.offset, part.evidence
        assert evidence
        if lesson.seconds is None:
            return evidence
        return replace(evidence, start=evidence.start + lesson.offset - offset, seconds=lesson.seconds)
