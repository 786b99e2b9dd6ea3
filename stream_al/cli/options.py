"""Settings from flags, STREAM_AL_* variables and a config file, in that order."""

import argparse
import ast
import difflib
import inspect
import os
import tomllib
from collections.abc import Collection, Iterable
from functools import cache, partial
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args, get_origin
from zoneinfo import ZoneInfo

from pydantic import BaseModel, SecretStr, ValidationError
from pydantic.fields import FieldInfo

from stream_al.config import (
    KafkaSettings,
    Section,
    StreamSettings,
    WebSettings,
    first_problem,
    parse_duration,
)
from stream_al.errors import StreamALError
from stream_al.inputs import InputSettings

PREFIX = "STREAM_AL_"
SomeSection = TypeVar("SomeSection", bound=Section)


def add_flags(parser: argparse.ArgumentParser, section: type[Section], only: Collection[str] = ()) -> None:
    """One flag for each of a section's settings, but for tables and secrets."""
    if parser.get_default("sections") is None:
        parser.add_argument("--config", type=Path, metavar="FILE", help="a TOML file of settings")
    parser.set_defaults(sections=[*(parser.get_default("sections") or []), section])
    parser.formatter_class = _LazyHelp
    group = parser.add_argument_group(section.__name__.removesuffix("Settings").lower() + " settings")
    for name, field in section.model_fields.items():
        if (not only or name in only) and not field.exclude and _suits_a_flag(field.annotation):
            action = group.add_argument(_flag(name), default=argparse.SUPPRESS, **_style(field))
            vars(action)["describe"] = partial(setting_help, section, name)


class _LazyHelp(argparse.HelpFormatter):
    """A setting's help is its docstring. Reading those from the source is slow, so it waits for --help."""

    def add_argument(self, action: argparse.Action) -> None:
        if describe := vars(action).get("describe"):
            action.help = describe()
        super().add_argument(action)


class Options:
    """The settings from all three sources."""

    def __init__(self, args: argparse.Namespace) -> None:
        known = {name for section in args.sections for name in section.model_fields}
        path = args.config or os.environ.get(f"{PREFIX}CONFIG")
        self._path = path
        self._file = _read_config(Path(path), known) if path else {}
        self._flags = {name: value for name, value in vars(args).items() if name in known}
        self._variables = {
            name.removeprefix(PREFIX).lower(): value
            for name, value in os.environ.items()
            if value and name.startswith(PREFIX) and name.isupper()
        }
        self._streams: dict[str | None, StreamSettings] = {}

    def section(self, section: type[SomeSection], stream: str | None = None) -> SomeSection:
        of_stream = self._file.get("streams", {}).get(stream, {})
        given = self._file | of_stream | self._variables | self._flags
        try:
            return section.model_validate({k: given[k] for k in given if k in section.model_fields})
        except ValidationError as error:
            path, problem = first_problem(error)
            raise StreamALError(self._place(path, stream if of_stream else None) + problem) from None

    def is_given(self, name: str) -> bool:
        return name in self._file | self._variables | self._flags

    def stream(self, stream: str | None) -> StreamSettings:
        stream = stream if stream in self._file.get("streams", {}) else None
        if stream not in self._streams:
            self._streams[stream] = self.section(StreamSettings, stream)
        return self._streams[stream]

    def zone(self, stream: str) -> ZoneInfo | None:
        settings = self.stream(stream)
        return settings.timezone if "timezone" in settings.model_fields_set else None

    def check_streams(self) -> list[str]:
        """Fail now on what would fail at a stream's first event. Returns the engines' warnings."""
        from stream_al.engines import new_engine  # It loads scipy, which `check` does not need.

        streams = [None, *self._file.get("streams", {})]
        engines = [new_engine(name or "", self.stream(name)) for name in streams]
        return sorted({notice.text for engine in engines for notice in engine.check_settings()})

    def _place(self, path: list[str], stream: str | None) -> str:
        if not path:
            return f"stream {stream!r}: " if stream else ""
        if path[0] in self._flags:
            return f"{_flag(path[0])}: "
        if path[0] in self._variables:
            return f"{PREFIX}{path[0].upper()}: "
        return f"{self._path}: {'.'.join(['streams', stream, *path] if stream else path)}: "


def shared_sections() -> tuple[type[Section], ...]:
    """One config file serves every command, so each lets these sections' keys pass."""
    from stream_al.report.history import HistorySettings
    from stream_al.web.console.settings import ConsoleSettings

    return StreamSettings, InputSettings, KafkaSettings, WebSettings, ConsoleSettings, HistorySettings


def _read_config(path: Path, known: set[str]) -> dict[str, Any]:
    known = known | {name for section in shared_sections() for name in section.model_fields}
    try:
        config = tomllib.loads(text := path.read_text("utf-8-sig"))
    except UnicodeDecodeError:
        raise StreamALError(f"{path} is in another encoding: save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        hint = "; it has no-break spaces or curly quotes, as pasted text does" * bool(
            set(text) & set("\xa0“”„")
        )
        raise StreamALError(f"{path} is not valid TOML: {error}{hint}") from None
    config = _checked(config, known | {"streams"}, str(path))
    streams = config.get("streams", {})
    if not isinstance(streams, dict) or not all(isinstance(table, dict) for table in streams.values()):
        raise StreamALError(f'{path}: streams must be tables, such as [streams."line-7"]')
    fields = StreamSettings.model_fields
    return config | {"streams": {n: _checked(t, fields, f"{path}: streams.{n}") for n, t in streams.items()}}


def _checked(table: dict[str, Any], known: Iterable[str], place: str) -> dict[str, Any]:
    table = {key.replace("-", "_"): value for key, value in table.items()}
    for key in sorted(table.keys() - set(known)):
        close = difflib.get_close_matches(key, list(known), 1)
        hint = f"; is it {close[0]!r}?" if close else ""
        raise StreamALError(f"{place}: there is no setting {key!r} here{hint}")
    return table


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _suits_a_flag(kind: Any) -> bool:
    """A table has no flat spelling, and a secret in a flag would show in the list of processes."""
    if get_origin(kind) is dict or (isinstance(kind, type) and issubclass(kind, BaseModel | SecretStr)):
        return False
    return all(map(_suits_a_flag, get_args(kind)))


def _style(field: FieldInfo) -> dict[str, Any]:
    if field.annotation is bool:
        return {"action": argparse.BooleanOptionalAction}
    if get_origin(field.annotation) is Literal:
        return {"metavar": "|".join(map(str, get_args(field.annotation)))}
    return {"metavar": "X"} | ({"action": "append"} if get_origin(field.annotation) is tuple else {})


@cache
def _docstrings(section: type[Section]) -> dict[str, str]:
    classes = [each for each in reversed(section.__mro__) if issubclass(each, Section)]
    nodes = [
        node
        for each in classes
        for top in ast.parse(inspect.getsource(each)).body
        for node in ast.iter_child_nodes(top)
    ]
    return {
        ast.unparse(field.target): inspect.cleandoc(ast.literal_eval(text.value))
        for field, text in pairwise(nodes)
        if isinstance(field, ast.AnnAssign) and isinstance(text, ast.Expr)
    }


def setting_help(section: type[Section], name: str) -> str:
    field = section.model_fields[name]
    default: Any = ", ".join(map(str, field.default)) if isinstance(field.default, tuple) else field.default
    if field.default_factory or default == {}:
        default = None
    if any(getattr(item, "func", None) is parse_duration for item in field.metadata) and default:
        default = f"{default / 3600:g}h" if default % 3600 == 0 else f"{default:g}s"
    shown = "" if default is None or default is False or default == "" else f" (default: {default})"
    return f"{_docstrings(section).get(name, field.description)}{shown}".replace("%", "%%")
