"""Joins a line's learner to one stream's stops and classes."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from stream_al.arrays import Snapshot, Vector
from stream_al.config import StreamSettings
from stream_al.engine.case import Case, TrainingLabel
from stream_al.engine.case_store import CaseStore
from stream_al.engine.predictor import Guess, Predictor
from stream_al.engine.reliability import HeldOut
from stream_al.engine.storage.records import Changes
from stream_al.interning import interned
from stream_al.learners import Learner
from stream_al.learners.base import NO_HINT, Example
from stream_al.learners.columns import Columns, stack
from stream_al.lines.asking import utility, why_ask
from stream_al.lines.causes.model import MOST_CAUSES, NEGLIGIBLE, Judgement
from stream_al.lines.causes.training import Training
from stream_al.lines.classes import Causes
from stream_al.lines.cross_check import cross_check
from stream_al.lines.evidence import Evidence, from_suspects
from stream_al.lines.features import basic_features, more_features, suspects_of
from stream_al.lines.new_stop import Prior
from stream_al.lines.revision import LEAST_MOVED, MOVED, concerned, due_after_fit, has_moved
from stream_al.lines.routine import as_routine, is_settled
from stream_al.lines.stop import Likeliest, Stop, StopPart, Support, as_stop
from stream_al.messages import Value
from stream_al.names import fold, split_cause

NumberOf = Callable[[str], int | None]

# The chances from which a later part of a stop has a place of its own, or a reason of its own.
OWN_PLACE, OWN_REASON = 0.5, 0.7
DOUBTFUL = 0.6


class StopPredictor(Predictor):
    """The learner of feature rows is trained only if it is the user's own, or if a selector looks at it."""

    classes: Causes

    def __init__(self, settings: StreamSettings, learner: Learner | None) -> None:
        self.stop_store = store = CaseStore(Stop, settings.recent_cases, self._vector_of)
        super().__init__(settings, store, Causes(settings.classes), learner)
        self.training = Training(settings, store, self.classes, self.trust)
        self.trains_learner = (
            self.learner.is_users_own
            or bool(settings.shift)
            or settings.selector not in ("auto", "random")
            or settings.weights == "density-ratio"
        )
        self._numbers: dict[str, int] = {}
        self._held_out: tuple[object, dict[int, dict[int, float]]] = None, {}

    @property
    def values_length(self) -> bool:
        return True

    def utility(self, case: Case) -> float:
        stop = as_stop(case)
        doubt = 1 - self._sureness(stop.likeliest)
        return utility(stop, doubt, self.stop_store, self.training.model)

    def is_doubtful(self, case: Case) -> bool:
        stop = as_stop(case)
        is_open = stop.evidence and not (stop.human or stop.rule or stop.withdrawn)
        return bool(is_open) and (self._sureness(stop.likeliest) < DOUBTFUL or stop.support.like <= 1)

    def reconsider(self, cases: Sequence[Case]) -> list[Case]:
        """Only a clearly surer verdict replaces one, so a code that has got a new meaning keeps its past.

        But a verdict falls when the only answer for its cause is taken back.
        """
        stops, changed = list(map(as_stop, cases)), list[Case]()
        taught = {lesson.label for lesson in self.training.lessons}
        for stop, judged in zip(stops, self._judge(stops, self.classes.add_guessed), strict=True):
            is_surer = self._sureness(judged[0]) > self._sureness(stop.likeliest) + MOVED
            is_taught = stop.predicted in taught
            if is_surer or (not is_taught and has_moved(stop.likeliest, judged[0], 1.0)):
                stop.likeliest, stop.support, stop.parts = judged
                changed.append(stop)
        return changed

    def why_ask(self, case: Case, seconds: float) -> dict[str, Any]:
        return why_ask(
            as_stop(case), seconds, self.stop_store.recent.items, self.training.model, self.classes
        )

    def warnings(self) -> dict[str, str]:
        costs = {"cost": "the setting cost applies to feature rows, not to a line's stops"}
        return super().warnings() | (costs if self._settings.cost else {})

    def needed(self) -> set[int]:
        return super().needed() | {lesson.stop for lesson in self.training.lessons}

    def taught_classes(self) -> set[int]:
        return super().taught_classes() | {lesson.label for lesson in self.training.lessons}

    def features(self, evidence: Evidence, basic: Mapping[str, Value] | None = None) -> Mapping[str, Value]:
        basic = basic_features(evidence) if basic is None else basic
        return {**basic, **more_features(evidence, self._settings.timezone)} if self.trains_learner else basic

    def hint(self, prior: Prior, number_of: NumberOf) -> int:
        """The class that the prior suggests to a learner of feature rows, or NO_HINT."""
        if not self.trains_learner:
            return NO_HINT
        # Labels need not be machine names. So the prior is used only if one of its answers is a class.
        classes = self.classes
        answers = (number for number in map(classes.find, prior.probabilities) if number is not None)
        if not any(prior.listed or classes.allowed or self.is_taught(number) for number in answers):
            return NO_HINT
        hint = number_of(prior.likeliest)
        return NO_HINT if hint is None else hint

    def judge(self, stop: Stop) -> None:
        """Give a stop and its parts their causes. An answered stop keeps what was believed before."""
        [(likeliest, support, stop.parts)] = self._judge([stop], self.classes.add_guessed)
        if not stop.human:
            stop.likeliest, stop.support = likeliest, support

    def judge_at_start(self, stop: Stop) -> None:
        if routine := self._as_routine(stop):
            stop.likeliest, stop.support = routine
        else:
            self.judge(stop)

    def judge_at_end(self, stop: Stop) -> None:
        if not is_settled(stop, self.training.model, self.classes.names):
            self.judge(stop)

    def preview(self, stop: Stop) -> Guess:
        return self.guess((self._as_routine(stop) or self._judge([stop], self.classes.find)[0])[0])

    def guess(self, likeliest: Likeliest | None) -> Guess:
        """A prediction's probabilities add up to 1, so all classes share what is not explained."""
        if not likeliest:
            return Guess(None, [], 0.0)
        probabilities, in_use = [0.0] * len(self.classes.names), self.classes.in_use()
        rest = round((1 - sum(chance for _, chance in likeliest)) / len(in_use), 8)
        for number in in_use:
            probabilities[number] = rest
        for number, chance in likeliest:
            probabilities[number] = round(chance + rest, 8)
        return Guess(likeliest[0][0], probabilities, 0.0)

    def revise(self, taught: Stop, labels: list[int]) -> list[Stop]:
        """After this stop's labels have changed, judge the recent stops again. Returns those that changed.

        Those that the labels bear on most are judged at once, and the others when the weights are new.
        """
        if not self.frozen:
            self.training.update()  # The label may be as it was, and only its parts new.
        recent = self.stop_store.recent.items
        kept, first = sorted(self.stop_store.kept.items()), self.stop_store.recent.first
        asked_long_ago = (stop for number, stop in kept if 0 <= number < first and stop.request)
        stops = [stop for stop in (*asked_long_ago, *recent) if stop.evidence and not stop.human]
        refitted = self.training.take_refitted()
        due = (
            concerned(stops, taught, labels, self.classes)
            if refitted or not self.learner.is_users_own
            else set()
        )
        due |= due_after_fit(stops, len(self.training.lessons)) if refitted else set()
        stops = [stop for stop in stops if stop.number in due]
        usual = sum([stop.duration or 0 for stop in recent]) / max(len(recent), 1)
        changed = []
        for stop, (likeliest, support, parts) in zip(
            stops, self._judge(stops, self.classes.add_guessed), strict=True
        ):
            enough = min(max(MOVED * usual / (stop.duration or usual or 1), LEAST_MOVED), MOVED)
            before = [stop.likeliest, *(part.likeliest for part in stop.parts or ())]
            after = [likeliest, *(part.likeliest for part in parts or ())]
            if any(has_moved(*pair, enough) for pair in zip(before, after, strict=True)):
                stop.likeliest, stop.support, stop.parts = likeliest, support, parts
                self.store.touch(stop)
                changed.append(stop)
        return changed

    @property
    def cross_check_key(self) -> object:
        """A cause that is no class yet counts for its place, so a new class changes the chances too."""
        own = self.version if self.learner.is_users_own else self.training.weights.tobytes()
        return self.training.model, own, len(self.classes.names)

    def held_out(self) -> dict[int, dict[int, float]]:
        """By the number of each stop that a person has labelled: its classes' chances by the others."""
        model = self.training.model
        if self._held_out[0] != self.cross_check_key:
            chances: dict[int, dict[int, float]] = {}
            for example, judgement in zip(model.examples, model.held_out(self.training.weights), strict=True):
                human = self.store.kept[example.stop].human
                if human and self.classes.find(example.label) == human.label:
                    chances.setdefault(example.stop, self._by_class(judgement.chances, self.classes.find))
            self._held_out = self.cross_check_key, chances
        return self._held_out[1]

    def cross_check(self) -> HeldOut | None:
        if self.learner.is_users_own:
            return super().cross_check()
        answered = [(self.stop_store.kept[number], each) for number, each in sorted(self.held_out().items())]
        return cross_check(answered, self.classes, self.training.places, self._settings.layout.silent)

    def places(self, known: Iterable[str]) -> dict[str, list[str]]:
        """Every place with its reasons. `known` are the machines and the layout's places, in order."""
        classes, places = self.classes, dict[str, tuple[str, dict[str, str]]]()
        numbers = classes.in_use() if classes.allowed else sorted(self.taught_classes())
        for place, reason in map(
            split_cause, (*map(classes.spelled, known), *(classes.names[n] for n in numbers))
        ):
            _, reasons = places.setdefault(fold(place), (place, {}))
            if reason:
                reasons.setdefault(fold(reason), reason)
        for place, reasons in () if classes.allowed else places.values():
            for reason in self.training.model.listed_reasons(place):
                reasons.setdefault(fold(reason), reason)
        return {place: list(reasons.values()) for place, reasons in places.values()}

    def changes(self) -> Changes:
        return super().changes() | ({"causes": self.training.snapshot()} if self.training.places else {})

    def restore(self, snapshots: Mapping[str, Snapshot]) -> bool:
        if self.trains_learner:  # The stops may be from a time when it did not.
            self.columns = Columns(snapshots["columns"]["columns"])
            for stop in self.stop_store.recent.items:
                if not len(stop.features):
                    stop.features = self._vector_of(stop)
                    self.store.touch(stop)
        as_saved = super().restore(snapshots)
        for stop in self.stop_store.by_id.values():
            if not stop.evidence and (
                suspects := suspects_of(self.columns.decode(stop.features), stop.time or 0)
            ):
                stop.evidence = from_suspects(suspects, stop.time or 0, stop.duration)
        self.training.restore(snapshots.get("causes", {}), self.rules.labels)
        return as_saved

    def train(self, case: Case, trained: TrainingLabel | None) -> None:
        super().train(case, trained)
        self.training.note(as_stop(case), self.rules.labels)

    def train_many(self, labels: Iterable[tuple[Stop, TrainingLabel | None]]) -> None:
        """With one fit for them all."""
        for stop, trained in labels:
            super().train(stop, trained)
        self.training.relearn(self.rules.labels)

    @property
    def _setup(self) -> list[str | int]:
        return super()._setup if self.trains_learner else [*super()._setup, "untrained"]

    def _vector_of(self, stop: Stop) -> Vector:
        if len(stop.features) or not stop.evidence:
            return stop.features
        return self.columns.encode_known(basic_features(stop.evidence))

    def _learn_example(self, example: Example) -> None:
        if self.trains_learner:
            super()._learn_example(example)

    def _renamed(self, merged: Mapping[int, int]) -> None:
        self._numbers.clear()
        self.training.update(anew=True)

    def _sureness(self, likeliest: Likeliest | None) -> float:
        """The chance that an answer would name the likeliest cause."""
        label, chance = likeliest[0] if likeliest else (None, 0.0)
        is_bare = label is not None and not split_cause(self.classes.names[label])[1]
        return chance * (self.training.model.share_without_reason if is_bare else 1)

    def _as_routine(self, stop: Stop) -> tuple[Likeliest, Support] | None:
        if self.learner.is_users_own:
            return None
        return as_routine(stop, self.stop_store.recent.items, self.training.model, self.classes.names)

    def _judge(
        self, stops: Sequence[Stop], number_of: NumberOf
    ) -> list[tuple[Likeliest, Support, list[StopPart] | None]]:
        pieces = [(stop, each) for stop in stops for each in stop.all_evidence()]
        if self.learner.is_users_own and pieces:
            found = iter(self._by_own_learner(pieces))
        else:
            judgements = self.training.model.judge([each for _, each in pieces], self.training.weights)
            found = (self._likeliest(each, number_of) for each in judgements)
        results = []
        for stop in stops:
            (likeliest, support), parts = next(found), list[StopPart]()
            if stop.lasted and stop.duration is None:
                share = self.training.model.familiar(stop.lasted)
                likeliest = _rounded([(label, share * chance) for label, chance in likeliest])
            label = likeliest[0][0] if likeliest else None
            for part in stop.parts or ():
                own, _ = next(found)
                takes_over = bool(own) and (label is None or self._takes_over(own, label))
                label = own[0][0] if takes_over else label
                parts.append(part._replace(likeliest=own if takes_over else None))
            results.append((likeliest, support, parts or None))
        return results

    def _takes_over(self, likeliest: Likeliest, before: int) -> bool:
        """Whether a part clearly has another place than the part before it, or clearly another reason."""
        (label, chance), place_of = likeliest[0], self.classes.place_of
        if place_of(label) == place_of(before):
            return chance > OWN_REASON and bool(split_cause(self.classes.names[label])[1])
        return sum(each for other, each in likeliest if place_of(other) == place_of(label)) > OWN_PLACE

    def _by_own_learner(self, pieces: list[tuple[Stop, Evidence]]) -> list[tuple[Likeliest, Support]]:
        rows = [
            self.columns.pad(self._vector_of(stop))
            if each is stop.evidence
            else self.columns.encode_known(self.features(each))
            for stop, each in pieces
        ]
        guesses = self.guess_each(
            stack(rows), [stop.hint if each is stop.evidence else NO_HINT for stop, each in pieces]
        )
        ranked = (sorted(enumerate(guess.probabilities), key=lambda item: -item[1]) for guess in guesses)
        return [
            (() if guess.label is None else _rounded(each), Support())
            for guess, each in zip(guesses, ranked, strict=True)
        ]

    def _likeliest(self, judgement: Judgement, number_of: NumberOf) -> tuple[Likeliest, Support]:
        """The cause to name comes first. A bare place that was likelier gives up the difference."""
        if not (chances := self._by_class(judgement.chances, number_of)):
            return (), Support()
        ranked, names = sorted(chances.items(), key=lambda item: -item[1]), self.classes.names
        if (preference := self.training.model.preference)(names[ranked[0][0]]) < 1:
            best, most = max(ranked, key=lambda item: item[1] * preference(names[item[0]]))
            ranked = [
                (best, most),
                *((each, min(chance, 0.99 * most)) for each, chance in ranked if each != best),
            ]
        support = judgement.support
        is_supported = self._numbers.get(judgement.supported) == ranked[0][0]
        return _rounded(ranked), support if is_supported else Support(similar=support.similar)

    def _by_class(self, causes: Mapping[str, float], number_of: NumberOf) -> dict[int, float]:
        """A cause that can be no class goes to its place, or else to the causes of its place."""
        chances, classes = dict[int, float](), self.classes
        for cause, chance in causes.items():
            if (number := self._numbers.get(cause)) is None:
                number = number_of(cause)
                if number is not None and classes.allows(number):
                    self._numbers[cause] = number
                else:
                    name = split_cause(cause)[0]
                    others, place = classes.at_place(fold(name)), number_of(name)
                    for number in (others := [place] if place in others else others):
                        chances[number] = chances.get(number, 0.0) + chance / len(others)
                    continue
            chances[number] = chances.get(number, 0.0) + chance
        return chances


def _rounded(ranked: list[tuple[int, float]]) -> Likeliest:
    kept = [each for each in ranked[:MOST_CAUSES] if each[1] >= NEGLIGIBLE] or ranked[:1]
    return tuple([interned((label, int(chance * 1000) / 1000)) for label, chance in kept])
