"""The place and reason that a stop was given, under today's names."""

from functools import lru_cache
from typing import NamedTuple

from stream_al.lines.classes import classes_for
from stream_al.messages import Status
from stream_al.names import fold, join_cause, split_cause

folded = lru_cache(maxsize=10_000)(fold)


class Attribution(NamedTuple):
    """Who named which cause for a case. `code` is the one that its place sent."""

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

    def __init__(self, status: Status | None) -> None:
        """The status has the line's own spellings. Of others, the first that is asked about is kept."""
        renamed, places = (status.renamed, status.places) if status else ({}, {})
        names = status.classes if status and status.renames else []  # A rename may change only letter case.
        self._classes = {is_stop: classes_for(is_line=is_stop)(()) for is_stop in (False, True)}
        for classes in self._classes.values():
            classes.restore(names, renamed)
        self._places = {folded(place): place for place in places}
        self._reasons = {(p, folded(reason)): reason for p, reasons in places.items() for reason in reasons}
        self._named: dict[tuple[str, bool], Booked] = {}

    def booked(self, given: Attribution) -> Booked:
        if not given.label:
            return UNKNOWN
        if (key := (given.label, given.is_stop)) not in self._named:
            self._named[key] = self._name(*key)
        return self._named[key]

    def current_name(self, name: str, *, is_stop: bool) -> str:
        classes = self._classes[is_stop]
        return classes.spelled(classes.current_name(name))

    def _name(self, given: str, is_stop: bool) -> Booked:
        label = self.current_name(given, is_stop=is_stop)
        place, reason = split_cause(label) if is_stop else (label, None)
        place = self._places.setdefault(folded(place), place)
        return Booked(place, reason and self._reasons.setdefault((place, folded(reason)), reason))
