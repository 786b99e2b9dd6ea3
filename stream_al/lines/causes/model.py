"""A line's learner: from a stop's suspects to the chance of each cause."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from stream_al.config import StreamSettings
from stream_al.lines.causes.places import PlaceNames
from stream_al.lines.causes.ranking import UNEXPLAINED, Ranking
from stream_al.lines.causes.reasons import Named, Reasons, ReasonTable
from stream_al.lines.causes.stop_counts import StopCounts
from stream_al.lines.suspects import Suspect, Suspects
from stream_al.names import fold, join_cause, split_cause

NEGLIGIBLE = 0.005
LATEST_LABELS = 10
REFIT = 0.04  # The ranking is fitted again when the labels have grown by this share.


class LabelledStop(NamedTuple):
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
    """What it knows follows from the settings and the labels in their order, so only they need be saved."""

    def __init__(self, settings: StreamSettings, current_name: Callable[[str], str]) -> None:
        """`current_name` gives what a place or cause is called now, in case it has been renamed."""
        self.labelled_stops: list[LabelledStop] = []
        self.machines: list[str] = []  # The layout's places and the machines, as they became known.
        self.stop_counts = StopCounts()
        self._settings, self._current_name = settings, current_name
        self.relearn([])

    def meet(self, machines: Iterable[str]) -> None:
        for name in machines:
            if name not in self.machines:
                self.machines.append(name)
                self._note_machine(name)

    def relearn(self, labelled_stops: Iterable[LabelledStop]) -> None:
        """Start again."""
        settings = self._settings
        self.spellings: dict[str, str] = {}  # By folded name.
        self._keys: dict[str, str] = {}
        for name in self.machines:
            self._note_machine(name)
        self._alarm_places: dict[tuple[str, str], str] = {}
        self._alarms = self._read_alarms()
        self._reasons = ReasonTable(settings.layout, self._alarms)
        self.place_names, self._fits = PlaceNames(), list[list[float]]()
        self._latest: tuple[Suspects, Belief] | None = None
        self._ranking: tuple[int, Ranking] = 0, Ranking()
        for place, reason in map(self._parts, settings.classes):
            if reason:
                self._reasons.offer(place, reason)
        labelled_stops, self.labelled_stops = list(labelled_stops), []
        for stop in labelled_stops:
            self.learn(stop)

    def learn(self, stop: LabelledStop) -> None:
        (place, reason), suspects = self._parts(stop.label), stop.suspects
        is_machine = any(self._keys[name] == place for name in self.machines[: stop.machines])
        fits = [
            self.place_names.fit(suspect, self._own_name(suspect), place, is_machine=is_machine)
            for suspect in suspects.items
        ]
        odds = (suspects.chances() * fits).tolist()
        total = sum(odds) + UNEXPLAINED
        shares = [
            (suspect, self._own_name(suspect), each / total)
            for suspect, each in zip(suspects.items, odds, strict=True)
            if each > 0.05 * total
        ]
        self.place_names.learn(shares, place, is_machine=is_machine)
        for suspect, own_name, share in shares:
            # A code has meaning only with its machine.
            if not is_machine or place == own_name or suspect.side:
                named = Named(reason, share, suspects.product, suspect.state, suspect.start)
                self._reasons.learn(place, suspect, named)
        if reason:
            self._reasons.offer(place, reason)
        self.labelled_stops.append(stop)
        self._fits.append(fits)
        self._latest = None

    def believe(self, suspects: Suspects) -> Belief:
        if self._latest and self._latest[0] is suspects:  # A stop is judged when it begins and when it ends.
            return self._latest[1]
        hypotheses, causes = [], dict[tuple[str, str], float]()
        for suspect, chance in zip(suspects.items, self._ranked().chances(suspects), strict=True):
            if chance < NEGLIGIBLE:
                continue
            for place, share in self.place_names.of(suspect, self._own_name(suspect)).items():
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

    def share_without_reason(self) -> float:
        """The chance that the next answer names only a place."""
        latest = self.labelled_stops[-LATEST_LABELS:]
        return (sum(not split_cause(stop.label)[1] for stop in latest) + 0.01) / (len(latest) + 0.02)

    def name(self, place: str, reason: str = "") -> str:
        return join_cause(self.spellings[place], reason and self.spellings[reason])

    def twins(self, place: str) -> list[str]:
        """The machines that share this place's codes."""
        return [key for key in self._keys.values() if self._reasons.are_twins(place, key)]

    def reasons(self, place: str) -> list[str]:
        """Those that the vendor's alarm list names for this place or its twins."""
        lists = (self._alarms.get(each, {}) for each in (place, *self._reasons.twins(place)))
        return [self.spellings[reason] for codes in lists for reason in codes.values()]

    def _ranked(self) -> Ranking:
        count = self._ranking[0]
        while (more := count + 1 + int(REFIT * count)) <= len(self.labelled_stops):
            count = more
        if count != self._ranking[0]:
            stops = [
                (stop.suspects, fits)
                for stop, fits in zip(self.labelled_stops[:count], self._fits, strict=False)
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
