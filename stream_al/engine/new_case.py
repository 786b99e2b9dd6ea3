"""What a source of cases gives out. A source never sees a label."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from stream_al.lines.suspects import Suspects
from stream_al.messages import Value


@dataclass(slots=True, frozen=True, kw_only=True)
class Prior:
    """How likely each answer is before any label is known."""

    probabilities: Mapping[str, float]  # Of every answer that the source has met.
    by_rule: str  # The answer of a plain rule, which is right less often but can be followed step by step.
    listed: Sequence[str] = ()  # The answers that the settings name.

    @property
    def likeliest(self) -> str:
        return max(self.probabilities, key=self.probabilities.__getitem__)


class Evidence(Protocol):
    """What a person is shown in order to label a case."""

    @property
    def chain(self) -> list[tuple[str, str]] | None:
        """The rule's steps, which every verdict carries."""

    def context(self) -> dict[str, Any]:
        """The `context` of a label request. It takes time to build, so only requests get one."""


@dataclass(slots=True, frozen=True, kw_only=True)
class Phase:
    """A long stretch of a stop, in which the cause may be another than at its start."""

    offset: float  # Seconds from the stop's start.
    suspects: Suspects
    standing: frozenset[tuple[str, float]]  # The halts that go on, each by its machine and start.
    lead: str


@dataclass(slots=True)
class NewCase:
    id: str | None  # Without one, the engine numbers the case.
    time: float | None  # Event time in seconds.
    features: Mapping[str, Value]
    prior: Prior | None = None
    evidence: Evidence | None = None  # Without any, a person is shown which features are unusual.
    duration: float | None = None  # If the case lasts for a time, and has ended already.
    suspects: Suspects | None = None  # Of a stop.
    phases: tuple[Phase, ...] = ()  # Of a stop that has ended already.


@dataclass(slots=True, kw_only=True)
class CaseEnd:
    """A case that was given out earlier has ended."""

    id: str
    duration: float
    phases: tuple[Phase, ...] = ()
