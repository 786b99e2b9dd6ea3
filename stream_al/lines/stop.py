"""All that an engine remembers of one stop."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Self

from stream_al.arrays import Snapshot
from stream_al.engine.case import Case
from stream_al.interning import interned
from stream_al.lines.periods import LeadSpan
from stream_al.lines.suspects import Suspects

Likeliest = list[tuple[int, float]]  # The likeliest few classes with their probabilities, best first.


class StopPart(NamedTuple):
    """A later part of a stop, which has a cause of its own."""

    offset: float  # Seconds from the stop's start.
    label: int
    suspects: Suspects


class Agreement(NamedTuple):
    """For each guess about a stop, the chance that a person's answer will agree with it."""

    cause: float
    place: float
    baseline_cause: float
    baseline_place: float


@dataclass(slots=True)
class Stop(Case):
    """A stop from a state of format 1 has none of these fields but its chain."""

    lasts: ClassVar[bool] = True

    chain: list[tuple[str, str]] | None = None
    periods: list[LeadSpan] | None = None  # The lead's, from the stop before to this one.
    pauses: list[LeadSpan] | None = None  # Its duration leaves them out.
    withdrawn: bool | None = None  # A late report has shown that it was no stop.
    suspects: Suspects | None = None
    baseline: str | None = None  # The cause that is likeliest without any label.
    likeliest: Likeliest | None = None  # The model's latest. It is revised until a person labels the stop.
    codes: dict[str, str] | None = None
    parts: list[StopPart] | None = None
    agreement: Agreement | None = None

    @property
    def predicted(self) -> int | None:
        return self.likeliest[0][0] if self.likeliest else self.suggestion

    @property
    def chance_right(self) -> float:
        return self.agreement.cause if self.agreement else self.confidence

    # A dataclass with slots is made twice, so `super()` needs its arguments here.

    def merge_classes(self, into: Mapping[int, int]) -> bool:
        before = self.likeliest, self.parts
        if self.likeliest and any(label in into for label, _ in self.likeliest):
            merged = defaultdict[int, float](float)
            for label, chance in self.likeliest:
                merged[into.get(label, label)] += chance
            self.likeliest = sorted(merged.items(), key=lambda item: -item[1])
        if self.parts:
            self.parts = [part._replace(label=into.get(part.label, part.label)) for part in self.parts]
        return super(Stop, self).merge_classes(into) or before != (self.likeliest, self.parts)

    def labels(self) -> set[int | None]:
        of_parts = (part.label for part in self.parts or ())
        return {*super(Stop, self).labels(), *of_parts, *dict(self.likeliest or ())}

    def size(self) -> int:
        lineups = [self.suspects, *(part.suspects for part in self.parts or ())] if self.suspects else ()
        return super(Stop, self).size() + sum(300 + len(str(tuple(each.items))) for each in lineups)

    @classmethod
    def pack(cls, cases: list[Self]) -> Snapshot:
        columns = super(Stop, cls).pack(cases)
        if "suspects" in columns:
            columns["suspects"] = [each and each.snapshot() for each in columns["suspects"]]
        if "parts" in columns:
            columns["parts"] = [
                parts and [(offset, label, suspects.snapshot()) for offset, label, suspects in parts]
                for parts in columns["parts"]
            ]
        return columns

    @classmethod
    def unpack(cls, snapshot: Snapshot) -> list[Self]:
        stops = super(Stop, cls).unpack(snapshot)
        for stop in stops:
            stop.agreement = stop.agreement and Agreement(*map(interned, stop.agreement))
            stop.chain = stop.chain and [interned((machine, state)) for machine, state in stop.chain]
            stop.baseline = interned(stop.baseline)
            stop.codes = stop.codes and {interned(at): interned(code) for at, code in stop.codes.items()}
            stop.likeliest = stop.likeliest and [(label, interned(p)) for label, p in stop.likeliest]
            stop.pauses = stop.pauses and [(state, start, end, None) for state, start, end, _ in stop.pauses]
            stop.periods = stop.periods and [
                (interned(state), start, end, interned(made)) for state, start, end, made in stop.periods
            ]
        for stop, saved in zip(stops, snapshot.get("suspects", ()), strict=False):
            stop.suspects = saved and Suspects.restore(saved)
        for stop, saved in zip(stops, snapshot.get("parts", ()), strict=False):
            stop.parts = saved and [
                StopPart(offset, label, Suspects.restore(each)) for offset, label, each in saved
            ]
        return stops


def as_stop(case: Case) -> Stop:
    """The engine hands a line back its own cases, but knows them only as cases."""
    assert isinstance(case, Stop)
    return case
