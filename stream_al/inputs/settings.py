"""How to read a plant's own messages, and files that can be read in more than one way."""

import difflib
import re
import tomllib
from importlib.resources import files
from typing import Annotated, Any, Literal, Self, get_args
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, FilePath, SecretStr, model_validator

from stream_al.config import Commas, Section
from stream_al.inputs.values.paths import parse_path
from stream_al.inputs.values.quality import QualityStandard
from stream_al.inputs.values.states import TABLES, StateTable, TableName
from stream_al.inputs.values.times import DateOrder, TimeUnit
from stream_al.messages import Name, ReportedState

PRESETS = tomllib.loads(files(__package__).joinpath("presets.toml").read_text(encoding="utf-8"))
Preset = Literal["umh-classic", "umh-core", "telegraf", "kepware", "sparkplug", "debezium"]

Role = Literal[
    "timestamp",
    "date",
    "start",
    "end",
    "end_date",
    "duration",
    "machine",
    "state",
    "code",
    "product",
    "speed",
    "starved",
    "blocked",
    "planned",
    "label",
    "reason",
    "id",
    "stream",
]


def _checked_path(text: str) -> str:
    parse_path(text)
    return text


def _checked_pattern(text: str) -> str:
    try:
        re.compile(text)
    except re.error as error:
        raise ValueError(f"{text!r} is not a regular expression: {error}") from None
    return text


def _checked_topic(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9._-]{1,249}", name):
        raise ValueError(
            f"{name!r} cannot be a Kafka topic, whose name has only letters, digits, '.', '_' and '-'. "
            "For several topics, give a list or a topic_pattern"
        )
    return name


def _checked_sources(sources: Any) -> Any:
    if isinstance(sources, dict):
        raise ValueError("write each source as [[sources]], with two brackets")
    return sources


def _checked_url(url: str) -> str:
    if not re.fullmatch(r"(?i)https?://[!-~]+", url := url.strip()) or not urlsplit(url).hostname:
        raise ValueError("expected an address such as https://registry:8081")
    if "@" in url:  # It would show in the log.
        raise ValueError("give the name and password as settings of their own, not in the address")
    return url


def _checked_encoding(name: str) -> str:
    try:
        "a".encode(name)
    except LookupError:
        raise ValueError(f"{name!r} is not an encoding such as utf-8, cp1252 or utf-16") from None
    return name


def _checked_columns(columns: dict[Role, Any]) -> dict[Role, Any]:
    for role, named in columns.items():
        if not isinstance(named, str) and role not in ("label", "reason"):
            raise ValueError(f"{role} takes one column; only label and reason take a list")
    return columns


OneOrMore = BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])
PathText = Annotated[str, AfterValidator(_checked_path)]
Paths = Annotated[tuple[PathText, ...], OneOrMore]
Patterns = Annotated[tuple[str | bool | int, ...], OneOrMore]


class Fields(Section):
    """Where each value stands in a message. Of several paths, the first that is there counts."""

    stream: Paths = ("stream",)
    machine: Paths = ()
    origin: Paths = ("$topic", "line", "site", "plant")
    """all the values that tell two machines of one name apart, besides the folders of their tags"""
    timestamp: Paths = ("timestamp", "ts")
    quality: Paths = ()
    tag: Paths = ()
    """for messages of one tag each: the tag's full name; the signals below then name tags"""
    value: Paths = ("value",)
    state: Paths = ()
    starved: Paths = ()
    blocked: Paths = ()
    planned: Paths = ()
    code: Paths = ()
    product: Paths = ()
    speed: Paths = ()
    features: Paths = ()
    """makes each message a row to classify"""
    id: Paths = ("id",)


class Source(Section):
    """One shape of message that a plant sends."""

    preset: Preset | None = None
    topic: Annotated[tuple[Annotated[Name, AfterValidator(_checked_topic)], ...], OneOrMore] = ()
    """without this or a pattern, the source reads the events topic"""
    topic_pattern: Annotated[str, AfterValidator(_checked_pattern)] | None = None
    """a regular expression for the whole name of a topic"""
    stream: Name | None = None
    machine: Name | None = None
    batch: PathText | None = None
    """the list of items, or the one item, at which the other paths start"""
    signals: PathText | None = None
    """the object that holds the state and its flags under their usual names"""
    fields: Fields = Fields()
    where: dict[PathText, Patterns] = Field(default_factory=dict)
    """only items whose values match these wildcard patterns are read"""
    state_table: TableName | None = None
    codes: dict[str, ReportedState] = Field(default_factory=dict)
    planned_modes: Annotated[tuple[int | str, ...], OneOrMore] = ()
    good_quality: Patterns = ()
    """if set, these patterns alone decide, and not the bits of a code"""
    quality_standard: QualityStandard | None = None
    """a quality of 0 is good in OPC UA and bad in OPC DA"""
    local_time: bool = False
    """the item's time is local time, though it is written as if it were UTC"""
    decimals: dict[str, Annotated[int, Field(ge=-40, le=40)]] = Field(default_factory=dict)
    """the scale of each feature that comes as a decimal in base64"""
    aliases: dict[str, str] = Field(default_factory=dict)
    """the tag that each Sparkplug alias stands for, where no birth tells it"""
    rename: dict[str, Name] = Field(default_factory=dict)
    """the name to use for each of the plant's machine names"""
    ignore_tombstones: bool = False

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        known = [*cls.model_fields, *(f"fields.{name}" for name in Fields.model_fields)]
        fields = given["fields"] if isinstance(given.get("fields"), dict) else {}
        for key in [*given, *(f"fields.{name}" for name in fields)]:
            if key in known:
                continue
            meant = (
                [f"fields.{key}"]
                if key in Fields.model_fields
                else difflib.get_close_matches(key, known, 1, 0.8)
            )
            # In TOML, a line that is added at the end of the file belongs to its last table.
            advice = (
                f"is it {meant[0]!r}?"
                if meant
                else "if it is a general one, move it above the first [[sources]]"
            )
            raise ValueError(f"a source has no setting {key!r}; {advice}")
        return given

    @model_validator(mode="before")
    @classmethod
    def _apply_preset(cls, given: Any) -> Any:
        if not isinstance(given, dict) or not (preset := PRESETS.get(str(given.get("preset")))):
            return given
        fields = given.get("fields", {})
        return preset | given | {"fields": preset["fields"] | fields if isinstance(fields, dict) else fields}

    @model_validator(mode="after")
    def _check_kind(self) -> Self:
        if self.fields.features and self.fields.tag:
            raise ValueError("fields.features needs a whole row in each item, but fields.tag gives one value")
        return self

    @property
    def gives_machine(self) -> bool:
        return bool(self.machine or self.fields.machine)

    def sets_path(self, field: str) -> bool:
        """Whether the user chose where this field is read, and not the preset or the default."""
        usual = Fields(**PRESETS[self.preset]["fields"]) if self.preset else Fields()
        is_fixed = field == "stream" and self.stream
        return not is_fixed and getattr(self.fields, field) not in ((), getattr(usual, field))

    def table(self, default: TableName | None) -> StateTable:
        return TABLES[self.state_table or default].overridden(self.codes, self.planned_modes)


class RegistrySettings(Section):
    """How to reach the schema registry."""

    schema_registry_url: Annotated[tuple[Annotated[str, AfterValidator(_checked_url)], ...], Commas] = ()
    """the schema registry, for Avro and Protobuf; several are tried in turn"""
    schema_registry_username: str | None = None
    """the name, or API key, to sign in with"""
    schema_registry_password: SecretStr | None = None
    schema_registry_password_file: FilePath | None = None
    """a file with the password; or set STREAM_AL_SCHEMA_REGISTRY_PASSWORD"""
    schema_registry_token: SecretStr | None = None
    schema_registry_token_file: FilePath | None = None
    """a file with a bearer token; or set STREAM_AL_SCHEMA_REGISTRY_TOKEN"""
    schema_registry_cluster: str | None = Field(default=None, pattern=r"^[!-~]+$")
    """with a token for Confluent Cloud: the registry's logical cluster, such as lsrc-abc123"""
    schema_registry_identity_pool: str | None = Field(default=None, pattern=r"^[!-~]+$")
    """with a token for Confluent Cloud: the identity pool, such as pool-Ab1"""
    schema_registry_ca_file: FilePath | None = None
    """the certificates to trust; without it, the system's"""
    schema_registry_cert_file: FilePath | None = None
    """this client's certificate, where the registry asks for one"""
    schema_registry_key_file: FilePath | None = None
    """the key of that certificate, without a password"""

    @model_validator(mode="after")
    def _check_sign_in(self) -> Self:
        if bool(self.schema_registry_username) != bool(
            self.schema_registry_password or self.schema_registry_password_file
        ):
            raise ValueError(
                "--schema-registry-username and a password go together: "
                "--schema-registry-password-file or STREAM_AL_SCHEMA_REGISTRY_PASSWORD"
            )
        is_plain = any(url.lower().startswith("http:") for url in self.schema_registry_url)
        if is_plain and (self.schema_registry_ca_file or self.schema_registry_cert_file):
            raise ValueError("certificates need a --schema-registry-url that starts with https://")
        return self


class InputSettings(RegistrySettings):
    """How records and files are read."""

    sources: Annotated[tuple[Source, ...], BeforeValidator(_checked_sources)] = ()
    """the plant's own message shapes, as [[sources]] tables"""
    state_table: TableName | None = None
    """what numeric machine states mean"""
    date_order: DateOrder | None = None
    """how to read a date such as 01/02/2026"""
    time_unit: TimeUnit = "auto"
    """the unit of times that are numbers; auto decides by their size; excel is days since 1900"""
    decimal_mark: Literal["point", "comma"] | None = None
    """how to read a number such as 1,234 in a table"""
    label_column: str | None = None
    """the column with the labels, if it is not called label"""
    reason_column: str | None = None
    """in a log, the column with the reason of a machine's fault, if it is not called reason"""
    columns: Annotated[dict[Role, str | tuple[str, ...]], AfterValidator(_checked_columns)] = Field(
        default_factory=dict
    )
    """what a file calls each of our columns; a log's label or reason may be a list of columns"""
    duration_unit: Literal["ms", "s", "m", "h", "d"] | None = None
    """the unit of a log's durations, if the file does not give it"""
    lead: Name | None = Field(default=None, exclude=True)
    """the streams' setting: a list of downtimes that names no machine is the lead's"""
    sheet: str | None = None
    """the worksheet to read in an xlsx file"""
    encoding: Annotated[str, AfterValidator(_checked_encoding)] = "utf-8"
    """the encoding of a text file, such as cp1252 or utf-16"""

    def columns_of(self, role: Role) -> tuple[str, ...]:
        flag = {"label": self.label_column, "reason": self.reason_column}.get(role)
        named = flag or self.columns.get(role, ())
        return (named,) if isinstance(named, str) else named

    @property
    def named_columns(self) -> dict[Role, str]:
        """Of several columns for one role, the first."""
        return {role: columns[0] for role in get_args(Role) if (columns := self.columns_of(role))}
