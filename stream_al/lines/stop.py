"""All that an engine remembers of one stop."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self, cast

from stream_al.arrays import Snapshot
from stream_al.engine.case import Case
from stream_al.interning import interned
from stream_al.lines.evidence import Evidence, from_suspects
from stream_al.lines.periods import LeadSpan
from stream_al.lines.suspects import Suspects

Likeliest = tuple[tuple[int, float], ...]  # The likeliest few classes with their probabilities, best first.
EXPLAINED = 0.25  # A stop whose probabilities add up to less has no cause.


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


@dataclass(slots=True)
class Stop(Case):
    lasts: ClassVar[bool] = True

    chain: list[tuple[str, str]] | None = None
    periods: list[LeadSpan] | None = None  # The lead's, from the stop before to this one.
    pauses: list[LeadSpan] | None = None  # Its duration leaves them out.
    withdrawn: bool | None = None  # A late report has shown that it was no stop.
    evidence: Evidence | None = None
    baseline: str | None = None  # The cause that is likeliest without any label.
    likeliest: Likeliest | None = None  # The model's latest. It is revised until a person labels the stop.
    support: Support = Support()  # noqa: RUF009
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

    # A dataclass with slots is made twice, so `super()` needs its arguments here.

    def merge_classes(self, into: Mapping[int, int]) -> bool:
        before = self.likeliest, self.parts
        self.likeliest = _merged(self.likeliest, into)
        if self.parts:
            self.parts = [part._replace(likeliest=_merged(part.likeliest, into)) for part in self.parts]
        return super(Stop, self).merge_classes(into) or before != (self.likeliest, self.parts)

    def labels(self) -> set[int | None]:
        of_parts = (label for part in self.parts or () for label, _ in part.likeliest or ())
        return {*super(Stop, self).labels(), *of_parts, *dict(self.likeliest or ())}

    def size(self) -> int:
        sizes = (400 + 45 * len(each.places) + len(str(each.codes)) for each in self.all_evidence())
        return super(Stop, self).size() + sum(sizes)

    @classmethod
    def pack(cls, cases: list[Self]) -> Snapshot:
        columns = super(Stop, cls).pack(cases)
        if "evidence" in columns:
            places: dict[tuple[str, ...], int] = {}  # Nearly all stops have the same.
            rows = [
                [(places.setdefault(each.places, len(places)), each.row()) for each in stop.all_evidence()]
                for stop in cases
            ]
            columns["evidence"] = {"places": list(places), "rows": rows}
        if "parts" in columns:
            columns["parts"] = [each and [(at, own) for at, _, own in each] for each in columns["parts"]]
        return columns

    @classmethod
    def unpack(cls, snapshot: Snapshot) -> list[Self]:
        saved = snapshot.get("evidence", {"places": (), "rows": [()] * len(snapshot["id"])})
        places = [interned(tuple(each)) for each in saved["places"]]
        stops = super(Stop, cls).unpack(snapshot | {"evidence": saved["rows"]})
        for stop, rows in zip(stops, saved["rows"], strict=True):
            found = [Evidence.of_row(places[number], row) for number, row in rows]
            stop.evidence = found[0] if found else None
            if found and stop.parts:
                parts = zip(cast(list[Any], stop.parts), found[1:], strict=True)
                stop.parts = [StopPart(offset, each, _likeliest(own)) for (offset, own), each in parts]
            stop.agreement = stop.agreement and Agreement._make(map(interned, stop.agreement))
            stop.chain = stop.chain and [interned((machine, state)) for machine, state in stop.chain]
            stop.baseline = interned(stop.baseline)
            stop.pauses = stop.pauses and [(state, start, end, None) for state, start, end, _ in stop.pauses]
            stop.likeliest = _likeliest(stop.likeliest)
            facts, like, similar = stop.support
            stop.support = Support(interned(tuple(facts)), like, interned(tuple(similar)))
            stop.periods = stop.periods and [
                (interned(state), start, end, interned(made)) for state, start, end, made in stop.periods
            ]
        for stop, suspects in zip(stops, snapshot.get("suspects", ()), strict=False):
            if suspects:
                _from_format_2(stop, suspects)
        return stops


def _from_format_2(stop: Stop, suspects: Snapshot) -> None:
    """It kept only the suspects, and for each part its offset, its class and its suspects."""
    start, parts = stop.time or 0, cast(list[Any], stop.parts or [])
    stop.evidence = from_suspects(Suspects.of_format_2(suspects), start, stop.duration)
    stop.parts = [
        StopPart(offset, from_suspects(Suspects.of_format_2(each), start + offset, None), ((label, 1.0),))
        for offset, label, each in parts
    ] or None


def _likeliest(saved: Iterable[Sequence[Any]] | None) -> Likeliest | None:
    return None if saved is None else tuple(map(interned, map(tuple, saved)))


def _merged(likeliest: Likeliest | None, into: Mapping[int, int]) -> Likeliest | None:
    if not (likeliest and any(label in into for label, _ in likeliest)):
        return likeliest
    merged = defaultdict[int, float](float)
    for label, chance in likeliest:
        merged[into.get(label, label)] += chance
    return tuple(sorted(merged.items(), key=lambda item: -item[1]))


def as_stop(case: Case) -> Stop:
    """The engine hands a line back its own cases, but knows them only as cases."""
    assert isinstance(case, Stop)
    return case
