"""A line's learner, joined to one stream's cases and classes."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from stream_al.arrays import Snapshot
from stream_al.config import StreamSettings
from stream_al.engine.case_store import CaseStore
from stream_al.engine.classes import Classes
from stream_al.interning import interned
from stream_al.lines.causes import Belief, CauseModel, LabelledStop, utility
from stream_al.lines.new_stop import Phase
from stream_al.lines.stop import Likeliest, Stop, StopPart
from stream_al.lines.suspects import Suspects
from stream_al.names import fold, split_cause

NumberOf = Callable[[str], int | None]

SURPRISE = 0.01  # The chance of a cause that no suspect points to. So no number of labels gives certainty.
SHOWN_CAUSES, SHOWN_PLACES = 5, 8
CLEAR = 0.6
MOVED = 0.15  # A verdict is sent again if its probabilities have moved by this much.
TAKES_OVER = 0.6  # The chance from which another cause is taken to have taken over a stop.
HEAD_START, LARGEST_EDGE = 3.0, 6.0  # In log-odds.
EVICTED = 0.1  # The share of a full model that goes at once.


class StopModel:
    def __init__(self, settings: StreamSettings, store: CaseStore[Stop], classes: Classes) -> None:
        self.classes = classes
        self.causes = CauseModel(settings, classes.current_name)
        self.general_edge = 0.0  # The log-odds by which the general learner has predicted the answers better.
        self._settings, self._store = settings, store
        self._numbers: dict[tuple[str, str], int] = {}

    def chances(self, belief: Belief, number_of: NumberOf) -> dict[int, float]:
        """By class. A cause that can be no class goes to its place, or else to the causes of its place."""
        chances: dict[int, float] = {}
        for cause, chance in belief.causes.items():
            if (number := self._numbers.get(cause)) is None:
                number = number_of(self.causes.name(*cause))
            if number is not None and self.classes.allows(number):
                self._numbers[cause] = number
                chances[number] = chances.get(number, 0.0) + chance
            else:
                others, place = self.classes.at_place(cause[0]), number_of(self.causes.name(cause[0]))
                others = [place] if place in others else others
                for number in others:
                    chances[number] = chances.get(number, 0.0) + chance / len(others)
        scale = (1 - SURPRISE) / max(sum(chances.values()), 0.5)
        return {number: chance * scale for number, chance in chances.items()}

    def probabilities(self, belief: Belief, number_of: NumberOf) -> list[float] | None:
        """For every class. None if the suspects point to no class that is allowed."""
        if not (chances := self.chances(belief, number_of)):
            return None
        if len(self.classes.in_use()) == 1:  # A lone class would be certain, so name its rivals.
            for machine in self.causes.machines:
                number_of(machine)
        others = [number for number in self.classes.in_use() if number not in chances] or list(chances)
        probabilities = [0.0] * len(self.classes.names)
        rest = (1 - sum(chances.values())) / len(others)
        for number in others:
            probabilities[number] = rest
        for number, chance in chances.items():
            probabilities[number] += chance
        return probabilities

    def codes(self, belief: Belief) -> dict[str, str]:
        """For the likeliest places, the code that names the reason."""
        codes: dict[str, str] = {}
        for chance, suspect, place, _ in belief.hypotheses:
            if chance > 0.05:
                codes.setdefault(self.classes.spelled(self.causes.name(place)), suspect.code)
        return {place: code for place, code in codes.items() if code}

    def worth(self, case: Stop, seconds: float) -> tuple[float, dict[str, Any]]:
        """Count a stop of this length. Returns what its answer would be worth, and why."""
        assert case.suspects
        belief = self.causes.believe(case.suspects)
        self.causes.stop_counts.note(belief.hypotheses[0].suspect, seconds)
        return utility(self.causes, belief, seconds)

    def taught(self) -> set[int]:
        cases = (self._store.kept[stop.number] for stop in self.causes.labelled_stops)
        return {case.trained.label for case in cases if case.trained}

    def compare(self, case: Stop, label: int, general_chance: float) -> None:
        """Before a label is learned: note which learner gave it the better chance."""
        assert case.suspects
        ours = self.chances(self.causes.believe(case.suspects), self.classes.find).get(label, 0.0)
        gain = min(max(math.log((general_chance + 0.03) / (ours + 0.03)), -1.0), 1.0)
        self.general_edge = min(max(self.general_edge + gain, -LARGEST_EDGE), LARGEST_EDGE)

    def general_share(self, *, knows_more: bool) -> float:
        """The general learner's share in a prediction. It `knows_more` if it has labels that we have not."""
        share = 1 / (1 + math.exp(-self.general_edge - HEAD_START * (1 if knows_more else -1)))
        return share if share > 0.2 else 0.0

    def learn(self, case: Stop, label: int) -> None:
        self.causes.learn(
            self._labelled_stop(case, label, len(self.causes.machines), self.part_meant(case, label))
        )
        if len(labelled_stops := self.causes.labelled_stops) > self._settings.max_labels:
            # The oldest labels go first of those that have most others like them.
            later, ranks = Counter[tuple[str, str]](), {}
            for stop in reversed(labelled_stops):
                later[key := (stop.label, stop.suspects.items[0].code)] += 1
                ranks[stop.number] = later[key]
            by_rank = sorted(ranks, key=lambda number: (-ranks[number], number))
            self._keep_without(set(by_rank[: int(EVICTED * len(labelled_stops))]))

    def part_meant(self, case: Stop, label: int) -> int:
        """A label is about the stop's first part, unless it names the place of a later one."""
        if not (case.parts and case.likeliest):
            return 0
        if given := [offset for offset, each in case.human_parts or () if each == label]:
            return sum(part.offset <= given[0] for part in case.parts)
        places = list(
            map(self.classes.place_of, (case.likeliest[0][0], *(part.label for part in case.parts)))
        )
        place = self.classes.place_of(label)
        return places.index(place) if place in places else 0

    def forget(self, case: Stop) -> None:
        if any(stop.number == case.number for stop in self.causes.labelled_stops):
            self._keep_without({case.number})

    def split(self, case: Stop, phases: Sequence[Phase]) -> None:
        """Note where another cause took over a stop that has ended."""
        if not case.suspects or not phases:
            return
        parts, current = [], self.causes.believe(case.suspects).hypotheses[0].suspect
        for phase in phases:
            belief = self.causes.believe(phase.suspects)
            _, suspect, place, _ = belief.hypotheses[0]
            same = suspect[:-1] == current[:-1] or suspect.place == current.place != current.machine
            is_over = (current.machine, current.start) not in phase.standing
            takes_over = (is_over or suspect.place == phase.lead) and belief.places()[place] > TAKES_OVER
            if takes_over and not same and (label := self._best_class(phase.suspects)) is not None:
                parts.append(StopPart(phase.offset, label, phase.suspects))
                current = suspect
        case.parts = parts or None

    def revise(self, taught: Stop, labels: list[int]) -> list[Stop]:
        """Judge again the recent stops that this one's label bears on. Returns those that changed.

        They are the unlabelled stops at the same places, with the same code or with no clear cause.
        """
        assert taught.suspects
        places = {self.classes.place_of(label) for label in (*labels, *dict((taught.likeliest or [])[:1]))}
        places |= {twin for place in places for twin in self.causes.twins(place)}
        concerned = {number for place in places for number in self.classes.at_place(place)}
        named = {
            self.classes.place_of(label) for label in labels if split_cause(self.classes.names[label])[1]
        }
        unnamed = {self.classes.find(place) for place in places} if named else set()
        codes = {
            suspect.code
            for suspects in (taught.suspects, *(part.suspects for part in taught.parts or ()))
            for suspect, chance in zip(suspects.items, suspects.chances().tolist(), strict=True)
            if chance > 0.05
        }

        def is_concerned(case: Stop) -> bool:
            if case.human or not (case.likeliest and case.suspects):
                return False
            (label, chance), *others = case.likeliest
            if label in concerned:
                is_unclear = chance < CLEAR or label in unnamed
                return is_unclear or case.suspects.items[0].code in codes
            if others and others[0][1] > 0.15 and others[0][0] in concerned:
                return True
            return bool(case.parts) and any(part.label in concerned for part in case.parts or ())

        return [case for case in self._store.recent.items if is_concerned(case) and self._revise(case)]

    def places(self, known: Iterable[str], taught: Iterable[int]) -> dict[str, list[str]]:
        """Every place with its reasons. `known` are the machines and the layout's places, in order."""
        classes, places = self.classes, dict[str, tuple[str, dict[str, str]]]()
        causes = [
            classes.names[number] for number in (classes.in_use() if classes.allowed else sorted(taught))
        ]
        for place, reason in map(split_cause, (*map(classes.spelled, known), *causes)):
            _, reasons = places.setdefault(fold(place), (place, {}))
            if reason:
                reasons.setdefault(fold(reason), reason)
        for key, (_, reasons) in places.items():
            for reason in () if classes.allowed else self.causes.reasons(key):
                reasons.setdefault(fold(reason), reason)
        return {place: list(reasons.values()) for place, reasons in places.values()}

    def context(self, belief: Belief) -> dict[str, Any]:
        """What a request shows of the model's belief."""
        places = sorted(belief.places().items(), key=lambda item: -item[1])[:SHOWN_PLACES]
        names = {place: self.classes.spelled(self.causes.name(place)) for place, _ in places}
        reasons: dict[str, dict[str, float]] = {name: {} for name in names.values()}
        for (place, reason), chance in sorted(belief.causes.items(), key=lambda item: -item[1]):
            if reason and place in names:
                reasons[names[place]][self.causes.spellings[reason]] = round(chance / dict(places)[place], 4)
        chances = {names[place]: round(chance * (1 - SURPRISE), 4) for place, chance in places}
        return {"places": chances, "reasons": reasons, "codes": self.codes(belief)}

    def snapshot(self) -> Snapshot:
        labelled_stops = self.causes.labelled_stops
        return {
            "machines": self.causes.machines.copy(),
            "numbers": [stop.number for stop in labelled_stops],
            "known": [stop.machines for stop in labelled_stops],
            "parts": [stop.part for stop in labelled_stops],
            "general_edge": self.general_edge,
        }

    def restore(self, snapshot: Snapshot) -> None:
        """Also after classes have been renamed."""
        self._numbers, self.causes.machines = {}, list(snapshot["machines"])
        self.general_edge = snapshot["general_edge"]
        cases = (self._store.kept[number] for number in snapshot["numbers"])
        self.causes.relearn(
            self._labelled_stop(case, case.trained.label, machines, part)
            for case, machines, part in zip(cases, snapshot["known"], snapshot["parts"], strict=True)
            if case.trained
        )

    def _revise(self, case: Stop) -> bool:
        assert case.suspects
        belief = self.causes.believe(case.suspects)
        likeliest = likeliest_of(self.chances(belief, self.classes.add_guessed).items())
        former, parts = dict(case.likeliest or ()), case.parts
        if parts:
            labels = (self._best_class(part.suspects) for part in parts)
            parts = [
                part if label is None else part._replace(label=label)
                for part, label in zip(parts, labels, strict=True)
            ]
        moved = max((abs(chance - former.get(label, 0.0)) for label, chance in likeliest), default=0)
        if not likeliest or (likeliest[0][0] == next(iter(former)) and moved < MOVED and parts == case.parts):
            return False
        case.likeliest, case.parts, case.codes = likeliest, parts, self.codes(belief) or None
        self._store.touch(case)
        return True

    def _best_class(self, suspects: Suspects) -> int | None:
        chances = self.chances(self.causes.believe(suspects), self.classes.add_guessed)
        return max(chances, key=chances.__getitem__, default=None)

    def _labelled_stop(self, case: Stop, label: int, machines: int, part: int) -> LabelledStop:
        suspects = case.parts[part - 1].suspects if part and case.parts else case.suspects
        assert suspects
        return LabelledStop(case.number, suspects, self.classes.names[label], machines, part)

    def _keep_without(self, numbers: set[int]) -> None:
        self.causes.relearn([stop for stop in self.causes.labelled_stops if stop.number not in numbers])


def likeliest_of(chances: Iterable[tuple[int, float]]) -> Likeliest:
    best = sorted(chances, key=lambda item: -item[1])[:SHOWN_CAUSES]
    return [(label, interned(math.floor(chance * 1e4) / 1e4)) for label, chance in best if chance >= 0.005]
