"""Every message that enters or leaves an engine. docs/reference/messages.md describes them.

They are plain dataclasses, cheap to make; pydantic checks them only at the edge. Times carry a zone.
"""

import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import Enum
from functools import cache, lru_cache
from itertools import accumulate
from typing import Annotated, Any, Final, Literal, NamedTuple, TypeVar, get_args

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints, TypeAdapter, WrapSerializer
from pydantic.json_schema import SkipJsonSchema

from stream_al import limits
from stream_al.arrays import Vector
from stream_al.names import as_place, name_in_id, read_id, read_name

_NAME_LENGTH = StringConstraints(min_length=1, max_length=limits.NAME_LENGTH)
Name = Annotated[str, _NAME_LENGTH, BeforeValidator(read_name)]
Place = Annotated[Name, AfterValidator(as_place)]
StreamName = Annotated[str, _NAME_LENGTH, BeforeValidator(read_id)]
CaseId = Annotated[
    str, StringConstraints(min_length=1, max_length=limits.ID_LENGTH), BeforeValidator(read_id)
]
Code = Annotated[str, StringConstraints(max_length=limits.NAME_LENGTH), BeforeValidator(read_name)]
Speed = Annotated[float, Field(ge=-limits.MAGNITUDE, le=limits.MAGNITUDE)]
Value = float | str | None
State = Literal["productive", "lack", "tailback", "failure", "planned", "other"]
ReportedState = State | Literal["unknown", "suspended", "off", "offline"]
LabelSource = Literal["human", "rule"]
RequestState = Literal["open", "answered", "expired"]
PeriodState = Literal["productive", "halted", "planned", "off", "no_data", "time_off"]

PERIOD_STATES: tuple[PeriodState, ...] = get_args(PeriodState)
DEFAULT_STREAM = "default"


class FromInterval(NamedTuple):
    """What a log of intervals tells beyond a change of state."""

    lists_downtimes: bool  # The machine has no rows of production.
    interrupted_at: float | None = None  # The row goes on, after another has held since this time.


@dataclass(slots=True, kw_only=True)
class StateEvent:
    """A machine's state. Some plants send state and flags apart: None leaves that part as it was.

    The code belongs to the state: a state that comes without a code has none. A report without
    a state changes only what it carries, and there the code "" clears the code.

    Besides the plain states, a decoder sends:

    - "suspended": lack or tailback, whichever the flags say.
    - "off": stopped or idle, with no fault named (PackML's Stopped, Idle and Complete). It is a stop
      like "other", unless it lasts for hours on a line without a schedule.
    - "unknown": the value has bad quality, or says that there is no data (UMH's 30000).
    - "offline": the connection is lost (Sparkplug's DDEATH). For an NDEATH, send one for each machine
      of the node. Its time is when the death was noticed, never the older time in an MQTT will.

    The last two hold until the machine's next state. `historical` marks a report that was stored during
    an outage and forwarded later, with its own time. It cancels the "offline" before it.
    """

    stream: StreamName = DEFAULT_STREAM
    timestamp: datetime
    machine: Name
    state: ReportedState | None = None
    starved: bool | None = None
    blocked: bool | None = None
    planned: bool | None = None
    code: Code | None = None  # The vendor's fault or alarm code.
    product: Name | None = None
    speed: Speed | None = None

    def __post_init__(self) -> None:
        if "/" in self.machine:
            self.machine = as_place(self.machine)

    historical: Annotated[bool, Field(exclude_if=operator.not_)] = False
    # Where a plant's own message says that it is from, to tell two machines of one name apart.
    origin: Annotated[SkipJsonSchema[str], Field(exclude=True)] = field(default="", compare=False, repr=False)
    interval: Annotated[SkipJsonSchema[FromInterval | None], Field(exclude=True)] = field(
        default=None, init=False, compare=False, repr=False
    )

    def at(self, time: datetime) -> "StateEvent":
        """The same report at another time, several times as fast as by `replace`."""
        new = object.__new__(StateEvent)
        new.stream, new.timestamp, new.machine = self.stream, time, self.machine
        new.state, new.starved, new.blocked = self.state, self.starved, self.blocked
        new.planned, new.code, new.product = self.planned, self.code, self.product
        new.speed, new.historical, new.origin = self.speed, self.historical, self.origin
        new.interval = self.interval
        return new


class NumericRow(Mapping[str, Value]):
    """Features that are all numbers, kept as a vector. For a wide table, dictionaries are too slow."""

    __slots__ = ("names", "numbers")

    def __init__(self, names: tuple[str, ...], numbers: Vector) -> None:
        self.names = names
        self.numbers = numbers

    def __getitem__(self, name: str) -> Value:
        if name not in self.names:
            raise KeyError(name)
        number = float(self.numbers[self.names.index(name)])
        return None if number != number else number

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __len__(self) -> int:
        return len(self.names)


@dataclass(slots=True, kw_only=True)
class FeatureEvent:
    """One row to classify. Text is a category, true and false are 1 and 0; None and NaN are missing."""

    stream: StreamName = DEFAULT_STREAM
    id: CaseId | None = None
    timestamp: datetime | None = None
    features: Annotated[Mapping[str, Value | bool], WrapSerializer(lambda row, write: write(dict(row)))]

    @property
    def time(self) -> float | None:
        return self.timestamp.timestamp() if self.timestamp else None


Event = StateEvent | FeatureEvent


class Unstated(Enum):
    """Stands for a key that a message leaves out, where null has a meaning of its own."""

    UNSTATED = ()


UNSTATED: Final = Unstated.UNSTATED
Replaces = Annotated[
    Name | SkipJsonSchema[Unstated] | None,
    Field(exclude_if=lambda value: value is UNSTATED, json_schema_extra=lambda schema: schema.pop("default")),
]
_OMITTED_IF_EMPTY = Field(exclude_if=operator.not_)
OmittedIfFalse = Annotated[bool, _OMITTED_IF_EMPTY]
_OMITTED_IF_NONE = Field(exclude_if=lambda value: value is None)
Reopen = Annotated[bool | None, _OMITTED_IF_NONE]
Comment = Annotated[str, StringConstraints(strip_whitespace=True, max_length=limits.COMMENT_LENGTH)]


@dataclass(slots=True, frozen=True, kw_only=True)
class LabelPart:
    """A stretch of a stop, as a person splits it. A null label leaves its cause to the model."""

    label: Name | None
    seconds: Annotated[float, Field(gt=0, le=limits.MAGNITUDE)] | None = None  # The last lasts to the end.


@dataclass(slots=True, kw_only=True)
class Label:
    """The oracle's answer. A null label means "can't tell", and takes back an earlier answer."""

    stream: StreamName = DEFAULT_STREAM
    id: CaseId
    label: Name | None
    labeller: Name | None = None
    source: LabelSource = "human"
    timestamp: datetime | None = None  # When it was given.
    replaces: Replaces = UNSTATED  # The label of the same source that its sender saw; None for none.
    # The verdict's `hand_split` and `comment` that its sender saw. With `replaces`, the default is none.
    replaces_parts: Annotated[list[LabelPart] | None, Field(max_length=limits.PARTS), _OMITTED_IF_NONE] = None
    replaces_comment: Annotated[Comment | None, _OMITTED_IF_NONE] = None
    reopen: Reopen = None  # Whether a null label opens the request again. By default, if it `replaces` one.
    # In order. They replace the model's split of the stop, and one of them has `label`. [] undoes that.
    parts: Annotated[list[LabelPart] | None, Field(max_length=limits.PARTS), _OMITTED_IF_NONE] = None
    suggestion_shown: OmittedIfFalse = False  # The model's answer was in view when this one was given.
    batch: Annotated[Name | None, _OMITTED_IF_NONE] = None  # The same for all labels of one correction.
    comment: Annotated[Comment | None, _OMITTED_IF_NONE] = None  # None keeps the comment, and "" removes it.
    dismiss: Annotated[bool | None, _OMITTED_IF_NONE] = None  # True dismisses a doubt, and False undoes that.
    keep_answer: OmittedIfFalse = False  # Only `comment` and `dismiss` count. `label` must be None.


@dataclass(slots=True, kw_only=True)
class Rename:
    """Renames a class, place or cause, or merges it into one that exists. It travels with the labels."""

    stream: StreamName = DEFAULT_STREAM
    rename: Name
    to: Name
    undo: OmittedIfFalse = False  # Takes this rename back. It must be the latest one that stands.


@dataclass(slots=True)
class Prediction:
    """The model's answer for one case, made before any label for it."""

    stream: str
    id: str
    timestamp: datetime | None
    label: str | None
    probabilities: dict[str, float]
    asked: bool
    place: str | None = None  # For a stop, the two halves of `label`.
    reason: str | None = None
    # The timeline of a stop that is not asked about at once. In Kafka it is a header.
    context: Annotated[SkipJsonSchema[dict[str, Any] | None], Field(exclude=True)] = field(
        default=None, compare=False, repr=False
    )


@dataclass(slots=True, kw_only=True)
class LabelRequest:
    """A question for the oracle, with all that a person needs in order to answer it."""

    stream: str
    id: str
    timestamp: datetime | None
    suggestion: str | None
    probabilities: dict[str, float]
    query_probability: float
    expires_at: datetime | None
    features: dict[str, Value]
    context: dict[str, Any]
    place: str | None = None  # For a stop, the two halves of `suggestion`.
    reason: str | None = None


@dataclass(slots=True, frozen=True, kw_only=True)
class Part:
    """A stretch of a stop whose cause changed."""

    label: str
    place: str
    reason: str | None
    seconds: float | None  # None for the last part of a stop that goes on.
    code: Annotated[str | None, _OMITTED_IF_EMPTY] = None
    answered: OmittedIfFalse = False  # A person has named its cause.
    probabilities: dict[str, float] = field(default_factory=dict)  # As in a verdict.


@dataclass(slots=True, frozen=True, kw_only=True)
class Fact:
    """Something about a stop that speaks for its cause. docs/reference/messages.md lists the kinds."""

    kind: str
    place: Annotated[str | None, _OMITTED_IF_NONE] = None
    value: Annotated[int | str | None, _OMITTED_IF_NONE] = None


@dataclass(slots=True, frozen=True, kw_only=True)
class SimilarStop:
    id: str
    timestamp: datetime | None
    label: str


@dataclass(slots=True, frozen=True, kw_only=True)
class Because:
    """Why the model gives a stop its cause."""

    text: str  # One English sentence, made of the next three.
    label: str | None  # The model's cause. None if the stop is not explained.
    facts: list[Fact]
    like: int  # How many stops that were answered with this cause share the facts.
    similar: list[SimilarStop]  # The most similar answered stops, of any cause.


@dataclass(slots=True, frozen=True, kw_only=True)
class Period:
    """A stretch of the lead's time. A line's periods follow each other without gap or overlap.

    - "halted": it stands. What no stop covers of this time was too brief to be a stop.
    - "off": it is switched off for hours, and that is no stop. In the hours that a report's schedule
      gives, this is a loss whose cause is not known.
    - "time_off": any other halt outside the stream's schedule or in one of its breaks. It is no stop
      either, and such a loss unless the report has time off there too.
    - "no_data": its state is unknown, or its reports have ceased.

    A late report can change periods that were published. The verdicts that carry them are then sent
    again, and their periods replace all earlier ones for the same time.
    """

    state: PeriodState
    start: datetime
    end: datetime | None  # None while it goes on.
    product: str | None = None
    implied: OmittedIfFalse = False  # It is just the time between the rows of a list of downtimes.


@dataclass(slots=True)
class Verdict:
    """The best answer known for one case. Each replaces the one before."""

    stream: str
    id: str
    timestamp: datetime | None
    label: str | None
    source: LabelSource | Literal["model"]
    suggestion: str | None  # What the model said at the time.
    confidence: float | None
    labeller: str | None = None
    request: RequestState | None = None
    undecided: OmittedIfFalse = False  # It may yet be asked about, as when the stop or the shift ends.
    duration_seconds: float | None = None
    comment: Annotated[str | None, _OMITTED_IF_EMPTY] = None
    # Of a person's answer. The first two are as in its label.
    suggestion_shown: OmittedIfFalse = False
    batch: Annotated[str | None, _OMITTED_IF_EMPTY] = None
    trust: Annotated[float | None, _OMITTED_IF_NONE] = None  # The chance that it is right. None counts as 1.
    dismissed: OmittedIfFalse = False  # Somebody has dismissed the doubt about it.
    hand_split: Annotated[list[LabelPart] | None, _OMITTED_IF_EMPTY] = None  # The `parts` of its label.
    chain: list[tuple[str, str]] | None = None  # (machine, state), from the lead to the rule's suspect.
    # The rest is for stops only.
    place: str | None = None  # The two halves of `label`.
    reason: str | None = None
    product: str | None = None
    # The model's likeliest causes. They are revised as it learns, until a person labels the stop.
    # What they lack to 1 is not explained yet.
    probabilities: dict[str, float] = field(default_factory=dict)
    query_probability: float = 0.0  # The chance with which the stop was to be asked about.
    codes: dict[str, str] = field(default_factory=dict)  # For the likeliest places, the code that each sent.
    parts: list[Part] | None = None  # If the cause changed during the stop.
    because: Annotated[Because | None, _OMITTED_IF_NONE] = None
    baseline: str | None = None  # The cause that was guessed without any label.
    periods: Annotated[list[Period] | None, _OMITTED_IF_EMPTY] = None  # From the stop before to this one.
    # Where the stop was interrupted, as by a break, and then went on. Its duration and its parts
    # leave this time out: `stretches` gives their times on the clock.
    pauses: Annotated[list[Period] | None, _OMITTED_IF_EMPTY] = None
    # A late report has shown that this was no stop. It has no duration, and only its periods count.
    withdrawn: OmittedIfFalse = False
    copied: OmittedIfFalse = False  # It is withdrawn as another line's stop, and so are its periods.


@dataclass(slots=True, frozen=True, kw_only=True)
class Estimate:
    """Accuracy with its 90% interval."""

    accuracy: float
    low: float
    high: float

    @property
    def is_known(self) -> bool:
        """If not, `accuracy` only keeps its place for programs that expect a number. Show it to nobody."""
        return self.high - self.low < 0.9


@dataclass(slots=True, frozen=True, kw_only=True)
class Comparison:
    """On a line: how often the model is right, and how often the guess that needs no labels would be."""

    cause: Estimate
    place: Estimate
    baseline_cause: Estimate
    baseline_place: Estimate


@dataclass(slots=True, frozen=True, kw_only=True)
class ClassEstimate:
    """How well one class is predicted."""

    label: str
    answers: int  # The answers to requests that named it.
    recall: Estimate  # The accuracy among the cases that are of this class.
    precision: Estimate | None  # The accuracy among the cases predicted as this class, if there are any.


@dataclass(slots=True, frozen=True, kw_only=True)
class DoubtedLabel:
    """A label that may be wrong: the model, trained on the other labels, gives another class."""

    id: str
    timestamp: datetime | None
    label: str
    suggestion: str  # What the model says today, which may differ from the verdict's `suggestion`.
    confidence: float
    labeller: str | None = None


@dataclass(slots=True, frozen=True, kw_only=True)
class Labeller:
    """How well one person's answers fit the other labels."""

    name: str | None  # None for all answers without a name.
    answers: int
    reliability: Estimate | None  # The share that is right. None if too few of them can be checked.
    unreliable: bool


@dataclass(slots=True, frozen=True, kw_only=True)
class Milestone:
    """The recent accuracy, as estimated at an earlier point."""

    timestamp: datetime | None
    cases: int
    labels: int
    estimate: Estimate


@dataclass(slots=True, kw_only=True)
class Status:
    """How one stream is doing."""

    stream: str
    timestamp: datetime | None  # The stream's own time.
    cases: int
    requests: int
    labels: int
    open_requests: int
    classes: list[str]
    classes_fixed: bool
    estimate: Estimate  # Over all cases.
    recent_estimate: Estimate
    effective_sample_size: float
    budget_use: dict[str, float]  # For each budget, the share of it that is spent.
    drift: float
    saturated: bool  # More labels no longer help.
    frozen: bool
    doubted: list[DoubtedLabel]
    history: list[Milestone]
    comparison: Comparison | None = None  # Over all stops. Feature rows have none.
    recent_comparison: Comparison | None = None
    per_class: list[ClassEstimate] = field(default_factory=list)
    starved_by: str | None = None  # A rate that leaves nearly all cases unasked.
    learner_failure: str | None = None  # What the user's own model raises, while it cannot be used.
    places: dict[str, list[str]] = field(default_factory=dict)  # A line's known places, and their reasons.
    renamed: dict[str, str] = field(default_factory=dict)  # Former names of classes, and their names now.
    renames: list[tuple[str, str]] = field(default_factory=list)  # Those that can be undone, the latest last.
    labellers: list[Labeller] = field(default_factory=list)
    marked_answers: int = 0  # Answers to requests that were given with a suggestion in view.
    periods: list[Period] = field(default_factory=list)  # A line's, since its latest stop began.
    # The machines of which there is no data, and since when: offline, of bad quality, or fallen silent.
    silent_machines: Annotated[dict[str, datetime], _OMITTED_IF_EMPTY] = field(default_factory=dict)
    feed_silent: OmittedIfFalse = False  # No machine is heard any more. The figures end at `timestamp`.
    timezone: str | None = None  # From here on, the stream's settings that its reports need.
    roster: str | None = None
    schedule: Annotated[list[str], _OMITTED_IF_EMPTY] = field(default_factory=list)
    breaks: Annotated[list[str], _OMITTED_IF_EMPTY] = field(default_factory=list)
    planned_reasons: Annotated[list[str], _OMITTED_IF_EMPTY] = field(default_factory=list)
    categories: Annotated[dict[str, list[str]], _OMITTED_IF_EMPTY] = field(default_factory=dict)


@dataclass(slots=True, frozen=True, kw_only=True)
class Notice:
    """A warning for whoever runs the stream. It goes to the log, and to no topic."""

    stream: str
    text: str


Published = Prediction | LabelRequest | Verdict | Status
Output = Published | Notice
Message = TypeVar("Message")


adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


def to_json(message: Event | Label | Rename | Published) -> bytes:
    return adapter(type(message)).serializer.to_json(message)


def from_json(kind: type[Message], data: bytes | str) -> Message:
    """Read a message that stream-al wrote itself. Other people's go through `inputs`."""
    message: Message = adapter(kind).validate_json(data)
    return message


@lru_cache(maxsize=2048)  # A time comes in with its event, and goes out with each of its messages.
def moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


def offsets(parts: Sequence[Part | LabelPart]) -> list[float]:
    """The seconds from a stop's start at which each of its parts begins."""
    return list(accumulate((part.seconds or 0.0 for part in parts), initial=0.0))[:-1]


def stretches(verdict: Verdict, offset: float, seconds: float | None) -> list[tuple[float, float | None]]:
    """The start and length of each piece of a stop's time from `offset` on, between its pauses.

    `seconds` is the length of the stop or of one of its parts, and None while that goes on.
    """
    start = (verdict.timestamp.timestamp() if verdict.timestamp else 0.0) + offset
    pieces: list[tuple[float, float | None]] = []
    for pause in verdict.pauses or ():
        begins, ends = pause.start.timestamp(), (pause.end or pause.start).timestamp()
        if (before := round(begins - start, 3)) <= 0:
            start += ends - begins
        elif seconds is None or before < seconds:
            pieces.append((start, before))
            start, seconds = ends, seconds and seconds - before
    return [*pieces, (start, seconds)]


def stop_id(stream: str, machine: str, time: datetime) -> str:
    stamp = time.astimezone(UTC).isoformat(timespec="milliseconds").removesuffix("+00:00")
    return f"{stream}:{name_in_id(machine)}:{stamp}Z"


def time_in_id(case_id: str) -> float | None:
    """The time with which a stop's id ends, in seconds."""
    try:
        return datetime.fromisoformat(case_id[-24:]).timestamp() if case_id.endswith("Z") else None
    except ValueError:
        return None
