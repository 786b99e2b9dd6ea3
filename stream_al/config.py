"""Settings. Each field is at once a flag, a STREAM_AL_* variable and a key of the config file."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import time
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    FilePath,
    PlainValidator,
    SecretStr,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from stream_al import limits
from stream_al.layout import Layout
from stream_al.messages import Name, Place
from stream_al.names import fold
from stream_al.schedule import Reasons, Schedule

UNIT_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}


def parse_duration(value: Any) -> Any:
    """Seconds, from a number or from text such as "20m"."""
    if not isinstance(value, str):
        return value
    match = re.fullmatch(r"(\d+(?:\.\d+)?)\s*(ms|s|min|m|h|d)?", value.strip().lower())
    if not match:
        raise ValueError(f"{value!r} is not a duration such as 10s, 20m or 8h")
    return float(match[1]) * UNIT_SECONDS[match[2] or "s"]


def split_commas(value: Any) -> Any:
    items = value if isinstance(value, list | tuple) else [value]
    return [part for item in items for part in (item.split(",") if isinstance(item, str) else [item])]


def split_semicolons(value: Any) -> Any:
    """A variable holds one text, so entries that may have commas are joined by semicolons."""
    return [part for part in value.split(";") if part.strip()] if isinstance(value, str) else value


@dataclass(frozen=True, slots=True)
class Budget:
    """At most `amount` requests for each case or, with a period, in any `period` seconds of event time."""

    text: str
    amount: float
    period: float | None = None

    def __str__(self) -> str:
        return self.text

    @classmethod
    def parse(cls, value: Any) -> "Budget":
        if isinstance(value, Budget):
            return value
        text = str(value).replace(" ", "").lower()
        if re.fullmatch(r"0|0?\.\d+|1\.0+|\de-\d+", text):  # A fraction. 1 and above could be counts.
            text = f"{100 * float(text):.10f}".rstrip("0").rstrip(".") + "%"
        if (share := re.fullmatch(r"(\d+(?:\.\d+)?)%", text)) and float(share[1]) <= 100:
            return cls(text, float(share[1]) / 100)
        if rate := re.fullmatch(r"(\d+)/([1-9]\d*)?(s|min|m|h|d)", text):
            return cls(text, int(rate[1]), int(rate[2] or 1) * UNIT_SECONDS[rate[3]])
        if text.isdecimal():
            raise ValueError(
                f"{value!r} has no unit: write a share such as 5% or 0.05, or a rate such as 12/h"
            )
        raise ValueError(f"{value!r} is neither a share from 0% to 100% nor a rate such as 12/h or 20/8h")


@dataclass(frozen=True, slots=True)
class Shifts:
    """A shift ends after a number of cases, or at times of day. With neither, there are no shifts."""

    cases: int = 0
    ends: tuple[time, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.cases or self.ends)

    def __str__(self) -> str:
        return "none" if not self else str(self.cases or ",".join(f"{end:%H:%M}" for end in self.ends))

    @classmethod
    def parse(cls, value: Any) -> "Shifts":
        if isinstance(value, Shifts):
            return value
        parts = [str(part).strip().lower() for part in split_commas(value)]
        if parts == ["none"]:
            return cls()
        if len(parts) == 1 and parts[0].isdecimal() and int(parts[0]):
            return cls(cases=int(parts[0]))
        clocks = list(map(_time_of_day, parts))
        if not all(clocks):
            raise ValueError(f"{value!r} is neither a number of cases nor times such as 06:00,14:00,22:00")
        return cls(ends=tuple(filter(None, clocks)))


@dataclass(frozen=True, slots=True)
class Roster:
    """The shifts' names, and the times of day at which they begin, in that order."""

    shifts: tuple[tuple[str, time], ...] = ()

    def __bool__(self) -> bool:
        return bool(self.shifts)

    def __str__(self) -> str:
        return ",".join(f"{name}={start:%H:%M}" for name, start in self.shifts) or "none"

    @classmethod
    def parse(cls, value: Any) -> "Roster":
        if isinstance(value, Roster):
            return value
        items = [f"{name}={start}" for name, start in value.items()] if isinstance(value, dict) else value
        parts = [str(part).strip() for part in split_commas(items)]
        shifts = []
        for part in [] if parts == ["none"] else parts:
            name, _, clock = part.rpartition("=")
            if (start := _time_of_day(clock.strip())) is None or len(name) > limits.NAME_LENGTH:
                raise ValueError(f"{part!r} is not a shift's name and start, such as early=06:00")
            shifts.append((name.strip() or f"{start:%H:%M}", start))
        if len({start for _, start in shifts}) < len(shifts):
            raise ValueError("two shifts begin at the same time")
        return cls(tuple(sorted(shifts, key=lambda shift: shift[1])))


def _time_of_day(text: str) -> time | None:
    clock = re.fullmatch(r"([01]?\d|2[0-3]):([0-5]\d)(:00)?", text)
    return time(int(clock[1]), int(clock[2])) if clock else None


def parse_costs(value: Any) -> Any:
    """Pairs of a class and its cost, from a table or from text such as "defect=20"."""
    if isinstance(value, Mapping):
        return list(value.items())
    items = split_commas(value)
    for item in items:
        if isinstance(item, str) and "=" not in item:
            raise ValueError(f"{item!r} is not a class and the cost of missing it, such as defect=20")
    return [item.rsplit("=", 1) if isinstance(item, str) else item for item in items]


DEFAULT_SHARE = Budget.parse("30%")
Commas = BeforeValidator(split_commas)
Upper = BeforeValidator(lambda value: str(value).upper())
Duration = Annotated[float, BeforeValidator(parse_duration), Field(ge=0, le=366 * 86400)]
BudgetList = Annotated[tuple[Annotated[Budget, PlainValidator(Budget.parse)], ...], Commas]
Names = Annotated[tuple[Name, ...], Commas]
Entries = Annotated[tuple[str, ...], BeforeValidator(split_semicolons)]
CostList = Annotated[
    tuple[tuple[Name, Annotated[float, Field(gt=0, le=1e6)]], ...], BeforeValidator(parse_costs)
]


def first_problem(error: ValidationError) -> tuple[list[str], str]:
    """The location and message of the first problem. The value is left out: it could be a secret."""
    problem = error.errors(include_input=False)[0]
    return [str(part) for part in problem["loc"]], problem["msg"].removeprefix("Value error, ")


class Section(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        validate_default=True,
        allow_inf_nan=False,
        defer_build=True,  # A command uses only some sections.
    )


class StreamSettings(Section):
    """What can differ from stream to stream."""

    budget: BudgetList = (DEFAULT_SHARE, Budget.parse("12/h"))
    """the limit on label requests, as a share (5% or 0.05) or a rate (12/h); if repeated, all limits apply"""
    warm_up: int = Field(default=10, ge=0)
    """ask for a label on each of this many first cases"""
    selector: str = "auto"
    """the method that chooses which cases to ask about"""
    bias: Literal["sigmoid", "hyperbolic"] = "sigmoid"
    """the bias function of the uncertainty selector"""
    floor: float = Field(default=0.2, gt=0, le=1)
    """the lowest probability of asking about any case, as a share of the mean probability"""
    shift: Annotated[Shifts, PlainValidator(Shifts.parse)] = Shifts()
    """ask when a shift ends, at times such as 06:00,14:00,22:00 or after a number of cases"""
    shift_strategy: str | None = None
    """the pool strategy that ranks a shift's cases; without it, auto"""
    learner: str = "kernel"
    """kernel, river:NAME, sklearn:NAME, or python:MODULE.NAME for a model of your own"""
    weights: Literal["auto", "none", "inverse-probability", "density-ratio"] = "auto"
    """how labels are weighted in training"""
    max_labels: int = Field(default=500, ge=20, le=2000)
    """the most labels that the model learns from at a time"""
    classes: Names = Field(default=(), max_length=limits.CAUSES)
    """the only labels allowed, as A,B,C; without it, any"""
    cost: CostList = Field(default=(), max_length=limits.CLASSES)
    """as CLASS=N: missing a row of this class costs N, and any other mistake costs 1; may be repeated"""
    expiry: Duration = 8 * 3600
    """how long a request stays on the operator's list"""
    recent_cases: int = Field(default=1000, ge=50, le=100_000)
    """how many of the latest cases stay in memory; an older row takes no label unless it was asked about"""
    lead: Place | None = None
    """the machine whose stops are the cases; needed for machine states"""
    machines: Annotated[tuple[Place, ...], Commas] = Field(default=(), max_length=limits.MACHINES)
    """the machines in line order, as A,B,C"""
    flow: Entries = ()
    """the order of the machines, as "wash > (silent belt) > fill > label1|label2"; may be repeated"""
    alarms: dict[Place, dict[Name, Name]] = {}
    """for each machine, the reason that its vendor gives for each code"""
    ask_above: Duration | None = None
    """ask about every stop that lasts this long, on top of the budgets"""
    wait: Duration = 10
    """how long a stop waits for late machine states"""
    min_stop: Duration = 0
    """stops shorter than this are ignored"""
    merge_gap: Duration = 0
    """a stop that starts within this time after another is merged with it"""
    timezone: ZoneInfo = ZoneInfo("UTC")
    """the line's time zone, such as Europe/Berlin; set it if timestamps have no zone"""
    roster: Annotated[Roster, PlainValidator(Roster.parse)] = Roster()
    """names the shifts in reports, as early=06:00,late=14:00,night=22:00"""
    schedule: Entries = Field(default=(), max_length=limits.SCHEDULE_ENTRIES)
    """when the line is meant to work, as "mon-fri 06:00-22:00" or "2026-04-03 off"; may be repeated"""
    breaks: Entries = Field(default=(), max_length=limits.SCHEDULE_ENTRIES)
    """scheduled breaks, as 09:00-09:15 or "fri 12:00-12:30"; may be repeated"""
    planned_reasons: Names = Field(default=(), max_length=limits.CAUSES)
    """the reasons whose stops are planned time and no loss, as A,B,C"""
    categories: dict[Name, Names] = {}
    """for each category, its reasons"""
    seed: int = Field(default=0, ge=0, lt=2**32)
    """fixes every random choice"""

    @property
    def shares(self) -> tuple[Budget, ...]:
        """The budgets that are shares of the cases, and not rates."""
        return tuple(budget for budget in self.budget if budget.period is None)

    @property
    def named_shifts(self) -> Roster:
        """Without a roster, the times of shift mode serve as one."""
        return self.roster or Roster.parse([f"{end:%H:%M}" for end in set(self.shift.ends)])

    @property
    def working_time(self) -> Schedule:
        return Schedule(self.schedule, self.breaks, self.timezone)

    @property
    def reasons(self) -> Reasons:
        return Reasons(self.planned_reasons, self.categories)

    @property
    def layout(self) -> Layout:
        return Layout.parse(self.flow) if self.flow else Layout.chain(self.machines)

    @field_validator("timezone", mode="wrap")
    @classmethod
    def _check_timezone(cls, name: object, parse: Callable[[object], ZoneInfo]) -> ZoneInfo:
        try:
            return parse(name)
        except ValidationError:
            raise ValueError(f"{name!r} is no time zone: write a name such as Europe/Berlin or UTC") from None

    @field_validator("flow")
    @classmethod
    def _check_flow(cls, flows: tuple[str, ...]) -> tuple[str, ...]:
        Layout.parse(flows)
        return flows

    @field_validator("schedule", "breaks")
    @classmethod
    def _check_schedule(cls, entries: tuple[str, ...], info: ValidationInfo) -> tuple[str, ...]:
        Schedule(entries) if info.field_name == "schedule" else Schedule(breaks=entries)
        return entries

    @field_validator("categories")
    @classmethod
    def _check_categories(cls, categories: dict[str, tuple[str, ...]]) -> dict[str, tuple[str, ...]]:
        if len(categories) + sum(map(len, categories.values())) > limits.CATEGORY_NAMES:
            raise ValueError(f"the categories and their reasons are more than {limits.CATEGORY_NAMES} names")
        Reasons(categories=categories)
        return categories

    @field_validator("alarms")
    @classmethod
    def _check_alarms(cls, alarms: dict[str, dict[str, str]]) -> dict[str, dict[str, str]]:
        if sum(map(len, alarms.values())) > limits.ALARMS:
            raise ValueError(f"the alarm lists have more than {limits.ALARMS} entries")
        return alarms

    @model_validator(mode="after")
    def _check_lead_in_flow(self) -> Self:
        if self.flow and self.machines:
            raise ValueError("give flow or machines, not both: machines is the same as one plain flow")
        if self.flow and self.lead:
            if (lead := self.layout.find(self.lead)) is None:
                raise ValueError(f"the lead machine {self.lead!r} is not in the flow")
            if lead in self.layout.silent:
                raise ValueError(f"the lead machine {lead!r} must report: write it without brackets")
            if apart := self.layout.apart_from(lead):
                raise ValueError(f"no flow joins {apart[0]!r} to the lead machine: is a name misspelt?")
        return self

    @model_validator(mode="after")
    def _check_costs(self) -> Self:
        if len({fold(name) for name, _ in self.cost}) < len(self.cost):
            raise ValueError("the setting cost names a class twice")
        for name, _ in self.cost:
            if self.classes and fold(name) not in map(fold, self.classes):
                raise ValueError(f"{name!r} has a cost, but is not among classes")
        return self

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        machines = [fold(machine) for machine in self.machines]
        if len(set(machines)) < len(machines):
            raise ValueError("the setting machines names a machine twice")
        if self.lead and machines and fold(self.lead) not in machines:
            raise ValueError(f"the lead machine {self.lead!r} is not among machines")
        if len(self.classes) > limits.CLASSES and not self.lead:
            raise ValueError(f"feature rows have at most {limits.CLASSES} classes")
        if self.shift.cases > min(self.recent_cases, limits.SHIFT_CASES):
            raise ValueError(f"a shift holds at most recent_cases cases, and at most {limits.SHIFT_CASES}")
        if self.shift_strategy and not self.shift:
            raise ValueError("shift_strategy needs shift")
        return self


TopicName = Annotated[str, Field(pattern=r"^[A-Za-z0-9._-]{1,200}$")]


class KafkaSettings(Section):
    """How to reach the brokers, and which topics to use."""

    bootstrap_servers: Names = ("127.0.0.1:9092",)
    """the brokers, as HOST:PORT,HOST:PORT"""
    topic_prefix: TopicName = "stream-al"
    """topics are named PREFIX.events and so on"""
    group: Name | None = None
    """the consumer group; without it, the topic prefix"""
    events_topic: TopicName | None = None
    """another name for PREFIX.events"""
    predictions_topic: TopicName | None = None
    """another name for PREFIX.predictions"""
    label_requests_topic: TopicName | None = None
    """another name for PREFIX.label-requests"""
    labels_topic: TopicName | None = None
    """another name for PREFIX.labels"""
    verdicts_topic: TopicName | None = None
    """another name for PREFIX.verdicts"""
    status_topic: TopicName | None = None
    """another name for PREFIX.status"""
    dead_letters_topic: TopicName | None = None
    """another name for PREFIX.dead-letters"""
    state_topic: TopicName | None = None
    """another name for PREFIX.state"""
    routed_topic: TopicName | None = None
    """another name for PREFIX.routed"""
    partitions: int | None = Field(default=None, ge=1, le=1000)
    """partitions of each new topic; without it, as many as the events topic has, or 6"""
    replication_factor: int | None = Field(default=None, ge=1)
    """replicas of each new topic; without it, 3 or as many as there are brokers"""
    session_timeout: Duration = Field(default=10, ge=1)
    """how long an instance may be silent before others take over its streams"""
    security_protocol: Annotated[Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"], Upper] = (
        "PLAINTEXT"
    )
    """SSL and SASL_SSL use TLS"""
    sasl_mechanism: Annotated[Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER"], Upper] = (
        "PLAIN"
    )
    """how to sign in"""
    sasl_username: str | None = None
    """the name to sign in with; with OAUTHBEARER, the client's id"""
    sasl_password: SecretStr | None = None
    sasl_password_file: FilePath | None = None
    """a file with the password; or set STREAM_AL_SASL_PASSWORD"""
    oauth_token_url: str | None = Field(default=None, pattern=r"^https?://[^\s/@]+(/\S*)?$")
    """the OAuth server; the SASL username and password are the client's id and secret"""
    oauth_scope: str | None = None
    """the scope to request at --oauth-token-url"""
    oauth_token_file: FilePath | None = None
    """a file with a token that another program renews; replaces --oauth-token-url"""
    oauth_extensions: Annotated[tuple[Annotated[str, Field(pattern=r"^[A-Za-z]+=[ -~]+$")], ...], Commas] = ()
    """SASL extensions to send with the token, as KEY=VALUE,KEY=VALUE"""
    tls_ca_file: FilePath | None = None
    """the certificates to trust; without it, the system's"""
    tls_cert_file: FilePath | None = None
    """this client's certificate, where the brokers ask for one"""
    tls_key_file: FilePath | None = None
    """the key of that certificate"""
    tls_key_password: SecretStr | None = None
    tls_key_password_file: FilePath | None = None
    """a file with the key's password; or set STREAM_AL_TLS_KEY_PASSWORD"""

    @model_validator(mode="after")
    def _check_sign_in(self) -> Self:
        signs_in = self.security_protocol.startswith("SASL")
        oauth = self.sasl_mechanism == "OAUTHBEARER"
        if oauth and not (signs_in and bool(self.oauth_token_url) != bool(self.oauth_token_file)):
            raise ValueError(
                "OAUTHBEARER needs --security-protocol SASL_SSL or SASL_PLAINTEXT, "
                "and either --oauth-token-url or --oauth-token-file"
            )
        if not oauth and (
            self.oauth_token_url or self.oauth_token_file or self.oauth_scope or self.oauth_extensions
        ):
            raise ValueError("the --oauth settings need --sasl-mechanism OAUTHBEARER")
        has_password = self.sasl_username and (self.sasl_password or self.sasl_password_file)
        if signs_in and not (has_password or self.oauth_token_file):
            raise ValueError(
                "SASL needs --sasl-username, and --sasl-password-file or STREAM_AL_SASL_PASSWORD"
            )
        if self.sasl_username and not signs_in:
            raise ValueError("--sasl-username needs --security-protocol SASL_SSL or SASL_PLAINTEXT")
        if (self.tls_ca_file or self.tls_cert_file) and not self.security_protocol.endswith("SSL"):
            raise ValueError("certificates need --security-protocol SSL or SASL_SSL")
        return self


class WebSettings(Section):
    """Where to listen."""

    host: str = "127.0.0.1"
    """the address to listen on; 0.0.0.0 is all of them"""
    port: int = Field(default=8000, ge=0, le=65535)
    """the port to listen on; 0 picks a free one"""


def secret(value: SecretStr | None, file: Path | None) -> str | None:
    if value is not None:
        return value.get_secret_value()
    return file.read_text().rstrip("\r\n") if file else None
