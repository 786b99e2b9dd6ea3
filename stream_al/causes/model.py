"""A line's learner: from a stop's suspects to the chance of each cause, and to the worth of asking."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from stream_al.cases.suspects import Suspect, Suspects
from stream_al.causes.places import PlaceNames
from stream_al.causes.ranking import UNEXPLAINED, Ranking
from stream_al.causes.reasons import Named, Reasons, ReasonTable
from stream_al.causes.stop_counts import StopCounts
from stream_al.config import StreamSettings
from stream_al.labels.causes import join_cause, split_cause
from stream_al.names import fold

NEGLIGIBLE = 0.005
REFIT = 0.04  # The ranking is fitted again when the labels have grown by this share.
# The worth of an answer is counted in stops that it would set right.
HORIZON = 1000  # The stops to come that an answer helps.
PLACE_LESSON = 1.0  # What it is worth to learn which of two suspects is the cause.
MINUTES = 1.0  # What it is worth to set right a stop of the mean length.
FIRST_REASON = 0.4  # The share of a place's stops that its first reason will set right.
SURE = 0.8  # From this chance on, a question is only a spot check.


class Lesson(NamedTuple):
    number: int  # The case's.
    suspects: Suspects
    label: str
    machines: int  # How many were known then.
    part: int = 0  # Of a stop whose cause changed, the part that the label is about.


class Hypothesis(NamedTuple):
    """One suspect under one name."""

    chance: float
    suspect: Suspect
    place: str
    reasons: Reasons


@dataclass(slots=True, frozen=True)
class Belief:
    """Places and reasons are given by their folded names. A reason that has no name yet is ""."""

    hypotheses: list[Hypothesis]  # The likeliest first.
    causes: dict[tuple[str, str], float]

    def places(self) -> dict[str, float]:
        places: dict[str, float] = {}
        for chance, _, place, _ in self.hypotheses:
            places[place] = places.get(place, 0.0) + chance
        return places


class CauseModel:
    """What it knows follows from the settings and the lessons in their order, so only they need be saved."""

    def __init__(self, settings: StreamSettings, current_name: Callable[[str], str]) -> None:
        """`current_name` gives what a place or cause is called now, in case it has been renamed."""
        self.lessons: list[Lesson] = []
        self.machines: list[str] = []  # The layout's places and the machines, as they became known.
        self.stop_counts = StopCounts()
        self._settings, self._current_name = settings, current_name
        self.relearn([])

    def meet(self, machines: Iterable[str]) -> None:
        for name in machines:
            if name not in self.machines:
                self.machines.append(name)
                self._note_machine(name)

    def relearn(self, lessons: Iterable[Lesson]) -> None:
        """Start again."""
        settings = self._settings
        self.spellings: dict[str, str] = {}  # By folded name.
        self._keys: dict[str, str] = {}
        for name in self.machines:
            self._note_machine(name)
        self._alarm_places: dict[tuple[str, str], str] = {}
        self._alarms = self._read_alarms()
        self._reasons = ReasonTable(settings.layout, self._alarms)
        self._names, self._fits = PlaceNames(), list[list[float]]()
        self._latest: tuple[Suspects, Belief] | None = None
        self._ranking: tuple[int, Ranking] = 0, Ranking()
        for place, reason in map(self._parts, settings.classes):
            if reason:
                self._reasons.offer(place, reason)
        lessons, self.lessons = list(lessons), []
        for lesson in lessons:
            self.learn(lesson)

    def learn(self, lesson: Lesson) -> None:
        (place, reason), suspects = self._parts(lesson.label), lesson.suspects
        is_machine = any(self._keys[name] == place for name in self.machines[: lesson.machines])
        fits = [
            self._names.fit(suspect, self._own_name(suspect), place, is_machine=is_machine)
            for suspect in suspects.items
        ]
        odds = (suspects.chances() * fits).tolist()
        total = sum(odds) + UNEXPLAINED
        shares = [(suspect, each / total) for suspect, each in zip(suspects.items, odds, strict=True)]
        shares = [(suspect, share) for suspect, share in shares if share > 0.05]
        self._names.learn(shares, place, is_machine=is_machine)
        for suspect, share in shares:
            # A code has meaning only with its machine.
            if not is_machine or place == self._own_name(suspect) or suspect.side:
                named = Named(reason, share, suspects.product, suspect.state, suspect.start)
                self._reasons.learn(place, suspect, named)
        if reason:
            self._reasons.offer(place, reason)
        self.lessons.append(lesson)
        self._fits.append(fits)
        self._latest = None

    def believe(self, suspects: Suspects) -> Belief:
        if self._latest and self._latest[0] is suspects:  # A stop is judged when it begins and when it ends.
            return self._latest[1]
        hypotheses, causes = [], dict[tuple[str, str], float]()
        for suspect, chance in zip(suspects.items, self._ranked().chances(suspects), strict=True):
            if chance < NEGLIGIBLE:
                continue
            for place, share in self._names.of(suspect, self._own_name(suspect)).items():
                if (share := share * chance) >= NEGLIGIBLE:
                    reasons = self._reasons.of(place, suspect, suspects.product)
                    hypotheses.append(Hypothesis(share, suspect, place, reasons))
                    for reason, each in reasons.chances.items():
                        causes[place, reason] = causes.get((place, reason), 0.0) + share * each
        hypotheses.sort(key=lambda hypothesis: -hypothesis.chance)
        self._latest = suspects, Belief(hypotheses, causes)
        return self._latest[1]

    def baseline(self, suspects: Suspects) -> str:
        """The cause that is likeliest without any label. Only an alarm list can give it a reason."""
        chances, places = suspects.chances().tolist(), list(map(self._own_name, suspects.items))
        totals = defaultdict[str, float](float)
        for place, chance in zip(places, chances, strict=True):
            totals[place] += chance
        place = max(totals, key=totals.__getitem__)
        best = max((index for index, each in enumerate(places) if each == place), key=chances.__getitem__)
        return self.name(place, self._alarms.get(place, {}).get(fold(suspects.items[best].code), ""))

    def name(self, place: str, reason: str = "") -> str:
        return join_cause(self.spellings[place], reason and self.spellings[reason])

    def twins(self, place: str) -> list[str]:
        """The machines that share this place's codes."""
        return [key for key in self._keys.values() if self._reasons.are_twins(place, key)]

    def reasons(self, place: str) -> list[str]:
        """Those that the vendor's alarm list names for this place or its twins."""
        lists = (self._alarms.get(each, {}) for each in (place, *self._reasons.twins(place)))
        return [self.spellings[reason] for codes in lists for reason in codes.values()]

    def worth(self, belief: Belief, seconds: float) -> tuple[float, dict[str, Any]]:
        """What an answer about a stop of this length would be worth, and the main reason to ask."""
        stop_counts, names_reasons = self.stop_counts, self._names_reasons()
        new_code = new_place = 0.0
        for chance, suspect, _, (chances, doubt) in belief.hypotheses:
            right = max((each for reason, each in chances.items() if reason), default=1 - names_reasons)
            new_code += chance * doubt * (1 - right) * stop_counts.share(suspect, by_signal=True)
            if not right:  # The first reason of a place is also the best guess for its other codes.
                new_code += chance * doubt * FIRST_REASON * stop_counts.share(suspect, by_signal=False)
            new_place += chance * self._names.doubt(suspect) * stop_counts.share(suspect, by_signal=False)
        ranked = sorted(belief.causes, key=belief.causes.__getitem__, reverse=True)
        unnamed = 0 if ranked[0][1] else names_reasons * belief.hypotheses[0].reasons.doubt
        wrong = 1 - belief.causes[ranked[0]] * (1 - unnamed)
        worths = {
            "new-code": HORIZON * new_code,
            "new-place": HORIZON * new_place,
            "unsure": PLACE_LESSON * (1 - max(belief.places().values())),
            "long-stop": MINUTES * wrong * seconds / stop_counts.mean_seconds,
        }
        return sum(worths.values()), self._why(max(worths, key=worths.__getitem__), belief, ranked, seconds)

    def _why(
        self, kind: str, belief: Belief, ranked: list[tuple[str, str]], seconds: float
    ) -> dict[str, Any]:
        _, suspect, place, reasons = belief.hypotheses[0]
        if kind == "long-stop" and seconds > 2 * self.stop_counts.mean_seconds:
            return {"kind": kind, "seconds": round(seconds, 1)}
        if kind == "new-code" and suspect.code and reasons.doubt > 0.5:
            stops = self.stop_counts.stops(suspect)
            return {"kind": kind, "place": self.name(place), "code": suspect.code, "stops": stops}
        if kind in ("new-code", "new-place") and reasons.doubt > 0.5:
            return {"kind": "new-place", "place": self.name(place)}
        if len(ranked) > 1 and belief.causes[ranked[0]] < SURE:
            return {"kind": "unsure", "between": [self.name(*cause) for cause in ranked[:2]]}
        return {"kind": "spot-check"}

    def _names_reasons(self) -> float:
        """The chance that an answer will name a reason."""
        latest = self.lessons[-10:]
        return min(1.0, 2 * (sum(" / " in lesson.label for lesson in latest) + 0.01) / (len(latest) + 0.01))

    def _ranked(self) -> Ranking:
        count = self._ranking[0]
        while (more := count + 1 + int(REFIT * count)) <= len(self.lessons):
            count = more
        if count != self._ranking[0]:
            stops = [
                (lesson.suspects, fits)
                for lesson, fits in zip(self.lessons[:count], self._fits, strict=False)
            ]
            self._ranking = count, Ranking.fit(stops)
        return self._ranking[1]

    def _note_machine(self, name: str) -> None:
        current = self._current_name(name)
        self._keys[name] = fold(current)
        self.spellings[fold(current)] = current

    def _own_name(self, suspect: Suspect) -> str:
        place = self._keys.get(suspect.place) or self._spelled(self._current_name(suspect.place))
        return self._alarm_places.get((place, fold(suspect.code)), place) if self._alarm_places else place

    def _parts(self, label: str) -> tuple[str, str]:
        place, reason = split_cause(self._current_name(label))
        return self._spelled(place), self._spelled(reason or "")

    def _spelled(self, name: str) -> str:
        self.spellings.setdefault(key := fold(name), name)
        return key

    def _read_alarms(self) -> dict[str, dict[str, str]]:
        alarms: dict[str, dict[str, str]] = {}
        for machine, codes in self._settings.alarms.items():
            own, _ = self._parts(machine)
            for code, text in codes.items():
                place, reason = self._parts(text if split_cause(text)[1] else join_cause(machine, text))
                alarms.setdefault(place, {})[fold(code)] = reason
                if place != own:
                    self._alarm_places[own, fold(code)] = place
        return alarms
