"""The reason of a stop, once its place is known: a Dirichlet table for each place and code."""

import math
import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple

from stream_al.layout import Layout
from stream_al.lines.suspects import Suspect
from stream_al.names import fold

Odds = dict[str, float]  # By reason. "" is a reason that has no name yet.

UNNAMED = 0.8  # Against 1 for each code that stands for a known reason.
BACK_OFF = 0.3  # The weight of the place's reasons, against 1 for each label with this code.
ALARM = 0.5  # The weight of the vendor's word, so that a single label overrules it.
PLACE_ALONE = 0.2  # A label without a reason says little about it.
OTHER_PRODUCT, TWIN, SAME_HALT = 0.7, 0.8, 4.0
KEPT, REMEMBERED = 0.9, 30  # Each label of a code leaves this much of those before it.
OTHER_STATE = 0.5  # For a reason that has only come with other states than the suspect's.
ALIKE_BY_CHANCE = 0.3  # How often two codes of one place stand for one reason, whatever their numbers.
LOOKED_UP = 200  # The results that are kept until the next label.


class Named(NamedTuple):
    """One label, as its place and code remember it."""

    reason: str
    weight: float
    product: str | None
    state: str
    start: float  # Of the halt. One long halt can cause many stops.


class Reasons(NamedTuple):
    chances: Odds
    doubt: float  # The share of them that rests on no label for this code.


def code_of(suspect: Suspect) -> str:
    """Without a code, the state is all that the machine says. No code begins with a space."""
    return fold(suspect.code) or f" {suspect.state}"


class ReasonTable:
    """Places are given by their folded names."""

    def __init__(self, layout: Layout, alarms: Mapping[str, Mapping[str, str]]) -> None:
        """`alarms` has the vendor's reason by folded place and code."""
        self._alarms = alarms
        self._listed_twins = {fold(place): list(map(fold, layout.twins(place))) for place in layout.places}
        self._labels = defaultdict[str, dict[str, list[Named]]](dict)
        self._offered = defaultdict[str, dict[str, None]](dict)
        self._starts: set[float] = set()
        self._looked_up: dict[Hashable, Reasons] = {}
        self._twins: dict[str, list[str]] = {}
        self._known: dict[tuple[str, str | None, str], Odds] = {}
        self._grouping: float | None = None

    def offer(self, place: str, reason: str) -> None:
        """Note a reason that exists, though no label with a code has named it."""
        if reason not in self._offered[place]:
            self._offered[place][reason] = None
            self._known.clear()
            self._looked_up.clear()

    def learn(self, place: str, suspect: Suspect, named: Named) -> None:
        labels = self._labels[place].setdefault(code_of(suspect), [])
        labels[:] = [*labels[1 - REMEMBERED :], named]
        self._starts.add(named.start)
        self._grouping = None
        self._twins.clear()
        self._looked_up.clear()
        self._known.clear()

    def of(self, place: str, suspect: Suspect, product: str | None) -> Reasons:
        key = place, suspect.code, suspect.state, product, suspect.start in self._starts and suspect.start
        if key not in self._looked_up:
            if len(self._looked_up) >= LOOKED_UP:
                self._looked_up.clear()
            self._looked_up[key] = self._count(place, suspect, product)
        return self._looked_up[key]

    def _count(self, place: str, suspect: Suspect, product: str | None) -> Reasons:
        code, counts, answers = code_of(suspect), dict[str, float](), 0.0
        alarm = None
        for source in (place, *self.twins(place)):
            alarm = alarm or self._alarms.get(source, {}).get(code)
            weight = 1.0 if source == place else TWIN
            for reason, share, its_product, _, start in reversed(self._labels.get(source, {}).get(code, ())):
                answers += weight * share
                share *= (
                    SAME_HALT if start == suspect.start else 1 if its_product == product else OTHER_PRODUCT
                )
                counts[reason] = counts.get(reason, 0.0) + weight * share * (1 if reason else PLACE_ALONE)
                weight *= KEPT
        back_off = BACK_OFF
        if alarm:
            counts[alarm] = counts.get(alarm, 0.0) + ALARM
            back_off, answers = BACK_OFF / 3, answers + ALARM
        total = sum(counts.values()) + back_off
        usual = self._by_next_codes(place, code, self._at(place, product, suspect.state))
        chances = {reason: back_off * chance / total for reason, chance in usual.items()}
        for reason, count in counts.items():
            chances[reason] = chances.get(reason, 0.0) + count / total
        return Reasons(chances, BACK_OFF / (BACK_OFF + answers))

    def _at(self, place: str, product: str | None, state: str) -> Odds:
        """The reasons of a place, whatever the code."""
        if (key := (place, product, state)) not in self._known:
            odds = {"": UNNAMED}
            for source in (place, *self.twins(place)):
                for labels in self._labels.get(source, {}).values():
                    for reason, count in _counted(labels, product).items():
                        fit = 1 if any(named.state == state for named in labels) else OTHER_STATE
                        odds[reason] = odds.get(reason, 0.0) + fit * math.sqrt(count)
            odds = dict.fromkeys(self._offered.get(place, ()), 0.7 * UNNAMED) | odds
            total = sum(odds.values())
            self._known[key] = {reason: each / total for reason, each in odds.items()}
        return self._known[key]

    def _by_next_codes(self, place: str, code: str, usual: Odds) -> Odds:
        """Many vendors give the codes of one assembly neighbouring numbers. The labels show if these do."""
        tables = (self._labels.get(source, {}) for source in (place, *self.twins(place)))
        reasons = [table[near][-1].reason for table in tables for near in _next_to(code) if near in table]
        if not (reasons := list(filter(None, reasons))):
            return usual
        if self._grouping is None:
            alike = [
                labels[-1].reason == table[near][-1].reason
                for table in self._labels.values()
                for other, labels in table.items()
                for near in _next_to(other)
                if near > other and near in table
            ]
            share = (sum(alike) + 1) / (len(alike) + 2)
            self._grouping = max(share - ALIKE_BY_CHANCE, 0) / (1 - ALIKE_BY_CHANCE)
        chances = {reason: (1 - self._grouping) * chance for reason, chance in usual.items()}
        for reason in reasons:
            chances[reason] = chances.get(reason, 0.0) + self._grouping / len(reasons)
        return chances

    def twins(self, place: str) -> list[str]:
        """The places that seem to be of the same make, and so share their codes."""
        if place not in self._twins:
            others = dict.fromkeys([*self._listed_twins.get(place, ()), *self._labels, *self._alarms])
            self._twins[place] = [other for other in others if self.are_twins(place, other)]
        return self._twins[place]

    def are_twins(self, one: str, other: str) -> bool:
        """By the layout or else by names such as `label1` and `label2`, and by the reasons of their codes."""
        if one == other:
            return False
        if one in self._listed_twins and other in self._listed_twins:
            votes = 2.0 if other in self._listed_twins[one] else -1.5
        else:
            votes = 0.5 if _make(one) == _make(other) else -1.5
        mine, theirs = self._labels.get(one, {}), self._labels.get(other, {})
        for code in mine.keys() & theirs.keys():
            reasons = [set(_counted(labels[code], None)) for labels in (mine, theirs)]
            if all(reasons) and not code.startswith(" "):
                votes += 1 if reasons[0] & reasons[1] else -1
        return votes > 0


def _counted(labels: Iterable[Named], product: str | None) -> Odds:
    counts = defaultdict[str, float](float)
    for reason, weight, its_product, _, _ in labels:
        if reason:
            counts[reason] += weight * (1.3 if its_product == product else OTHER_PRODUCT)
    return counts


def _next_to(code: str) -> list[str]:
    """E311 is next to E310, E312 and E313."""
    if code[-1] not in "0123456789":
        return []
    return [f"{code[:-1]}{digit}" for digit in range(10) if 0 < abs(digit - int(code[-1])) <= 2]


@lru_cache(maxsize=1024)
def _make(place: str) -> str:
    """Longer numbers, as in OP10 and OP20, count the steps of a line and not machines of one make."""
    return re.sub(r"[\W_]*(?<!\d)0?\d$|[\W_]+[a-z]$", "", place) if len(place) > 3 else place
