"""What the source of a line gives out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from stream_al.engine.case import CaseEnd, NewCase
from stream_al.lines.context import StopContext
from stream_al.lines.evidence import Course, Evidence
from stream_al.lines.periods import LeadSpan
from stream_al.lines.suspects import Suspect


@dataclass(slots=True, frozen=True, kw_only=True)
class Prior:
    """How likely each answer is before any label is known."""

    probabilities: Mapping[str, float]  # Of every answer that the source has met.
    by_rule: str  # The answer of a plain rule, which is right less often but can be followed step by step.
    listed: Sequence[str] = ()  # The answers that the settings name.

    @property
    def likeliest(self) -> str:
        return max(self.probabilities, key=self.probabilities.__getitem__)


@dataclass(slots=True, frozen=True, kw_only=True)
class Phase:
    """A long stretch of a stop, in which the cause may be another than at its start."""

    offset: float  # Seconds from the stop's start.
    evidence: Evidence
    suspect: Suspect  # The likeliest.
    standing: frozenset[tuple[str, float]]  # The halts that go on, each by its machine and start.
    lead: str


@dataclass(slots=True)
class NewStop(NewCase):
    prior: Prior
    context: StopContext | None
    duration: float | None  # If it has ended already.
    evidence: Evidence
    phases: tuple[Phase, ...] = ()  # If it has ended already.
    pauses: tuple[LeadSpan, ...] = ()
    periods: list[LeadSpan] | None = None  # The lead's, from the stop before to this one.


@dataclass(slots=True, kw_only=True)
class StopEnd(CaseEnd):
    """A stop has ended, goes on after a pause, or is corrected by a late report."""

    course: Course | None = field(default=None, compare=False)
    phases: tuple[Phase, ...] = ()
    start: float | None = None  # If it has moved.
    examined: NewStop | None = field(default=None, compare=False)  # If late reports tell more of its start.
    pauses: tuple[LeadSpan, ...] = ()
    periods: list[LeadSpan] | None = None  # If they may have changed.
    withdrawn: bool = False
