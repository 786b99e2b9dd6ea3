"""How to read a plant's own messages, and files that can be read in more than one way."""

import re
import tomllib
from importlib.resources import files
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from stream_al.config import Section
from stream_al.inputs.paths import FieldPath
from stream_al.inputs.states import TABLES, StateTable, TableName
from stream_al.inputs.times import DateOrder, TimeUnit
from stream_al.messages import Name, ReportedState

PRESETS = tomllib.loads(files(__package__).joinpath("presets.toml").read_text(encoding="utf-8"))
Preset = Literal["umh-classic", "umh-core", "telegraf", "kepware", "sparkplug", "debezium"]


def _checked_path(text: str) -> str:
    FieldPath.parse(text)
    return text


def _checked_pattern(text: str) -> str:
    try:
        re.compile(text)
    except re.error as error:
        raise ValueError(f"{text!r} is not a regular expression: {error}") from None
    return text


def _checked_encoding(name: str) -> str:
    try:
        "a".encode(name)
    except LookupError:
        raise ValueError(f"{name!r} is not an encoding such as utf-8, cp1252 or utf-16") from None
    return name


OneOrMore = BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])
PathText = Annotated[str, AfterValidator(_checked_path)]
Paths = Annotated[tuple[PathText, ...], OneOrMore]
Patterns = Annotated[tuple[str | bool | int, ...], OneOrMore]


class Fields(Section):
    """Where each value stands in a message. Of several paths, the first that is there counts."""

    stream: Paths = ("stream",)
    machine: Paths = ()
    timestamp: Paths = ("timestamp", "ts")
    quality: Paths = ()
    tag: Paths = ()
    """for messages of one tag each: the tag's full name; the four signals below then name tags"""
    value: Paths = ("value",)
    state: Paths = ()
    starved: Paths = ()
    blocked: Paths = ()
    planned: Paths = ()
    features: Paths = ()
    """makes each message a row to classify"""
    id: Paths = ("id",)


class Source(Section):
    """One shape of message that a plant sends."""

    preset: Preset | None = None
    topic: Annotated[tuple[Name, ...], OneOrMore] = ()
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
    good_quality: Patterns = ("true", "1", "192", "ok*", "good*", "*statusgood*")
    aliases: dict[str, str] = Field(default_factory=dict)
    """the tag that each Sparkplug alias stands for"""
    rename: dict[str, Name] = Field(default_factory=dict)
    """the name to use for each of the plant's machine names"""
    ignore_tombstones: bool = False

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

    def table(self, default: TableName | None) -> StateTable:
        return TABLES[self.state_table or default].overridden(self.codes, self.planned_modes)


class InputSettings(Section):
    """How records and files are read."""

    sources: tuple[Source, ...] = ()
    """the plant's own message shapes, as [[sources]] tables"""
    state_table: TableName | None = None
    """what numeric machine states mean"""
    date_order: DateOrder | None = None
    """how to read a date such as 01/02/2026"""
    time_unit: TimeUnit = "auto"
    """the unit of times that are numbers; auto tells them apart by size, excel is days since 1900"""
    decimal_mark: Literal["point", "comma"] | None = None
    """how to read a number such as 1,234 in a table"""
    sheet: str | None = None
    """the worksheet to read in an xlsx file"""
    encoding: Annotated[str, AfterValidator(_checked_encoding)] = "utf-8"
    """the encoding of a text file, such as cp1252 or utf-16"""
