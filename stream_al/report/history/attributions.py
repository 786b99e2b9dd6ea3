"""Under which place and reason a stop is booked today, after all that people have answered since."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from stream_al.engine.classes import Classes
from stream_al.names import fold, join_cause, split_cause

folded = lru_cache(maxsize=10_000)(fold)


class Attribution(NamedTuple):
    """Who named which cause for a case. `code` is the one that would name the reason."""

    label: str | None
    code: str | None
    source: str
    labeller: str | None
    request: str | None
    is_stop: bool


class Booked(NamedTuple):
    """A cause. A feature row's label stands in `place`, and is never split."""

    place: str | None
    reason: str | None

    @property
    def label(self) -> str | None:
        return self.place and join_cause(self.place, self.reason)


UNKNOWN = Booked(None, None)


class Bookkeeper:
    """Gives each attribution its cause. Names that fold alike get one spelling."""

    def __init__(
        self,
        attributions: Mapping[int, Attribution],
        answers: Mapping[int, int],
        renamed: Mapping[str, str],
        places: Mapping[str, Sequence[str]],
    ) -> None:
        """`answers` counts people's labels by attribution. `places` has the line's own spellings."""
        self._classes = {is_stop: Classes((), causes=is_stop) for is_stop in (False, True)}
        for classes in self._classes.values():
            classes.restore((), renamed)
        self._places = {folded(place): place for place in places}
        self._reasons = {(p, folded(reason)): reason for p, reasons in places.items() for reason in reasons}
        self._named: dict[tuple[str, bool], Booked] = {}
        self._votes: defaultdict[tuple[str | None, str], Counter[str]] = defaultdict(Counter)
        for number, given in attributions.items():  # Oldest first, so that the first spelling is kept.
            place, reason = self.named(given)
            if given.code and reason and number in answers:
                self._votes[place, folded(given.code)][reason] += answers[number]

    def booked(self, given: Attribution) -> Booked:
        """The model's reason gives way to the one that most answers have given for the same code.

        A code such as "door open" stands for several reasons. The model may choose among the usual ones.
        """
        place, reason = cause = self.named(given)
        if given.source != "model" or not given.code:
            return cause
        if not (votes := self._votes.get((place, folded(given.code)))):
            return cause
        ((usual, most),) = votes.most_common(1)
        return cause if 2 * votes[reason or ""] > most else Booked(place, usual)

    def named(self, given: Attribution) -> Booked:
        """The cause as it was given, under today's name."""
        if not given.label:
            return UNKNOWN
        if (key := (given.label, given.is_stop)) not in self._named:
            self._named[key] = self._name(*key)
        return self._named[key]

    def _name(self, given: str, is_stop: bool) -> Booked:
        label = self._classes[is_stop].current_name(given)
        place, reason = split_cause(label) if is_stop else (label, None)
        place = self._places.setdefault(folded(place), place)
        return Booked(place, reason and self._reasons.setdefault((place, folded(reason)), reason))
