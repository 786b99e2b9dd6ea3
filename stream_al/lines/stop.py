"""All that an engine remembers of one stop."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import ClassVar, NamedTuple, Self

from stream_al.arrays import Snapshot
from stream_al.engine.case import Case
from stream_al.interning import interned
from stream_al.lines.evidence import Evidence, Signal, from_suspects
from stream_al.lines.periods import LeadSpan
from stream_al.lines.suspects import Suspects

Likeliest = tuple[tuple[int, float], ...]  # The likeliest few classes with their probabilities, best first.
EXPLAINED = 0.25  # A stop whose probabilities add up to less has no cause.
_make = tuple.__new__  # A named tuple, without the Python function that checks its length.


class StopPart(NamedTuple):
    """A later part of a stop, which may have a cause of its own."""

    offset: float  # Seconds from the stop's start.
    evidence: Evidence
    likeliest: Likeliest | None = None  # None if the cause of the part before goes on.


class Support(NamedTuple):
    """What speaks for a stop's cause."""

    facts: tuple[str, ...] = ()
    like: int = 0  # How many stops that were labelled with the cause share these facts.
    similar: tuple[int, ...] = ()  # The numbers of the most similar labelled stops, of any cause.


class Agreement(NamedTuple):
    """For each guess about a stop, the chance that a person's answer will agree with it."""

    cause: float
    place: float
    baseline_cause: float
    baseline_place: float


class Stop(Case):
    lasts: ClassVar[bool] = True

    chain: tuple[tuple[str, str], ...] | None = None
    periods: list[LeadSpan] | None = None  # The lead's, from the stop before to this one.
    pauses: list[LeadSpan] | None = None  # Its duration leaves them out.
    withdrawn: bool | None = None  # A late report has shown that it was no stop.
    evidence: Evidence | None = None
    baseline: str | None = None  # The cause that is likeliest without any label.
    likeliest: Likeliest | None = None  # The model's latest. It is revised until a person labels the stop.
    support: Support = Support()
    parts: list[StopPart] | None = None
    agreement: Agreement | None = None
    lasted: float | None = None  # Seconds, when it was last judged while it went on.

    @property
    def predicted(self) -> int | None:
        if self.likeliest is None:
            return self.suggestion
        return self.likeliest[0][0] if sum([chance for _, chance in self.likeliest]) >= EXPLAINED else None

    @property
    def chance_right(self) -> float:
        return self.agreement.cause if self.agreement else self.confidence

    def all_evidence(self) -> list[Evidence]:
        """Of the whole stop, and then of each later part."""
        return [self.evidence, *(part.evidence for part in self.parts or ())] if self.evidence else []

    def evidence_snapshot(self) -> Snapshot:
        """All that a model needs in order to judge this stop or to learn from it, as plain JSON."""
        assert self.evidence
        parts = [[part.offset, part.evidence.snapshot()] for part in self.parts or ()]
        return self.evidence.snapshot() | ({"parts": parts} if parts else {})

    def restore_evidence(self, snapshot: Snapshot) -> None:
        self.evidence = Evidence.restore(snapshot)
        self.parts = [
            StopPart(offset, Evidence.restore(each)) for offset, each in snapshot.get("parts", ())
        ] or None

    def merge_classes(self, into: Mapping[int, int]) -> bool:
        before = self.likeliest, self.parts
        self.likeliest = _merged(self.likeliest, into)
        if self.parts:
            self.parts = [part._replace(likeliest=_merged(part.likeliest, into)) for part in self.parts]
        return super().merge_classes(into) or before != (self.likeliest, self.parts)

    def labels(self) -> set[int | None]:
        of_parts = (label for part in self.parts or () for label, _ in part.likeliest or ())
        return {*super().labels(), *of_parts, *dict(self.likeliest or ())}

    def size(self) -> int:
        sizes = (500 + 45 * len(each.places) + len(str(each.codes)) for each in self.all_evidence())
        return super().size() + sum(sizes)

    @classmethod
    def unpack(cls, snapshot: Snapshot) -> list[Self | int]:
        stops = super().unpack(snapshot)
        for stop in stops:
            if not isinstance(stop, int):
                stop.share_values()
        return stops

    def share_values(self) -> None:
        """After decoding, which makes a copy of each."""
        if self.evidence:
            self.evidence.share_values()
        for part in self.parts or ():
            part.evidence.share_values()
        facts, like, similar = self.support
        self.support, self.baseline = (
            _make(Support, (interned(facts), like, similar)),
            interned(self.baseline),
        )
        self.agreement = self.agreement and _make(Agreement, map(interned, self.agreement))
        self.likeliest = self.likeliest and tuple(map(interned, self.likeliest))
        self.chain = self.chain and interned(self.chain)
        if self.periods and self.periods[-1][3]:
            self.periods = [(state, start, end, interned(made)) for state, start, end, made in self.periods]

    @classmethod
    def _of_old_fields(cls, fields: Snapshot) -> Self:
        """Format 2 kept only the suspects, and for each part its offset, its class and its suspects."""
        stop = super()._of_old_fields(fields | {"parts": None})
        if suspects := fields.get("suspects"):
            start = stop.time or 0
            stop.evidence = from_suspects(Suspects.of_format_2(suspects), start, stop.duration)
            stop.parts = [
                StopPart(at, from_suspects(Suspects.of_format_2(each), start + at, None), ((label, 1.0),))
                for at, label, each in fields.get("parts") or ()
            ] or None
        return stop


def _merged(likeliest: Likeliest | None, into: Mapping[int, int]) -> Likeliest | None:
    if not (likeliest and any(label in into for label, _ in likeliest)):
        return likeliest
    merged = defaultdict[int, float](float)
    for label, chance in likeliest:
        merged[into.get(label, label)] += chance
    return tuple(sorted(merged.items(), key=lambda item: -item[1]))


def with_signal(signal: Signal, stops: Iterable[Stop]) -> Iterator[Stop]:
    place = signal[0]  # To compare it first is quicker.
    for stop in stops:
        if (each := stop.evidence) and each.places[each.traced] == place and each.signal == signal:
            yield stop


def as_stop(case: Case) -> Stop:
    """The engine hands a line back its own cases, but knows them only as cases."""
    assert isinstance(case, Stop)
    return case
