"""Writes the reference of commands and settings from their declarations: `python -m scripts.reference`."""

import argparse
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import get_args

from pydantic import SecretStr

from stream_al.cli import COMMANDS
from stream_al.cli.options import add_flags, setting_help, shared_sections
from stream_al.config import Section
from stream_al.inputs.settings import InputSettings, RegistrySettings

PAGE = Path(__file__).parents[1] / "docs" / "reference" / "commands.md"
INTRODUCTION = """\
# Commands and flags

<!-- Do not edit. `python -m scripts.reference` writes this page from the declarations. -->

`stream-al COMMAND --help` prints the same text. Every command takes `--config FILE`. \
[Settings](settings.md) explains how flags, variables and that file work together."""


def page() -> str:
    parts = [INTRODUCTION]
    shared = {section: _section_entries(section) for section in (*shared_sections(), RegistrySettings)}
    for name in shared[RegistrySettings]:  # The inputs include them, but `run` takes these alone.
        del shared[InputSettings][name]
    first_shown: dict[str, str] = {}
    for name, summary in COMMANDS.items():
        parser = argparse.ArgumentParser()
        import_module(f"stream_al.cli.{name}").configure(parser)
        entries, parsers = _entries(parser), [parser]
        for action, subparser in _actions_of(parser).items():
            parsers.append(subparser)
            entries |= _action_entries(action, subparser)
        taken = {flag: entry for each in parsers for flag, entry in _entries(each).items()}
        also = []
        for section, offered in shared.items():
            flags = [flag for flag, entry in offered.items() if taken.get(flag) == entry]
            entries = {flag: entry for flag, entry in entries.items() if flag not in flags}
            also += _reference_to(section, flags, offered)
        for flag, entry in list(entries.items()):
            if flag.startswith("--") and (first := first_shown.setdefault(entry, name)) != name:
                also.append(f"[`{flag}`](#{first})")
                del entries[flag]
        parts += [f"## {name}", f"{summary[0].upper()}{summary[1:]}.", "\n".join(entries.values())]
        parts += [f"Other flags: {', '.join(also)}."] if also else []
    for section, offered in shared.items():
        parts += [f"## {_title(section).capitalize()}", "\n".join(offered.values())]
    return "\n\n".join(filter(None, parts)) + "\n"


def _entries(parser: argparse.ArgumentParser) -> dict[str, str]:
    """A list item for each flag, and for each positional argument that has a description."""
    entries = {}
    for action in parser._actions:
        describe = vars(action).get("describe")
        text = describe() if describe else action.help
        if text and action.dest not in ("help", "config"):
            names = action.option_strings or [str(action.metavar)]
            value = "|".join(action.choices) if action.choices else action.metavar
            shown = f" {value}" if action.option_strings and value not in (None, "X") else ""
            entries[names[0]] = f"- `{', '.join(names)}{shown}`: {text.replace('%%', '%')}"
    return entries


def _actions_of(parser: argparse.ArgumentParser) -> dict[str, argparse.ArgumentParser]:
    return next((each.choices for each in parser._actions if isinstance(each.choices, dict)), {})


def _action_entries(name: str, parser: argparse.ArgumentParser) -> dict[str, str]:
    """An action such as `state list`, with its own flags below it."""
    arguments = [str(each.metavar) for each in parser._actions if not each.option_strings]
    settings = {each.option_strings[0] for each in parser._actions if "describe" in vars(each)}
    own = [f"  {entry}" for flag, entry in _entries(parser).items() if flag not in settings]
    return {name: "\n".join([f"- `{' '.join([name, *arguments])}`: {parser.description}", *own])}


def _section_entries(section: type[Section]) -> dict[str, str]:
    """Its flags, and then its tables and secrets, which have none."""
    parser = argparse.ArgumentParser()
    add_flags(parser, section)
    entries = _entries(parser)
    for name, field in section.model_fields.items():
        if SecretStr in get_args(field.annotation):
            entries[name] = f"- `{name}` (a secret, with no flag)"
        elif not field.exclude and f"--{name.replace('_', '-')}" not in entries:
            entries[name] = f"- `{name}` (in the config file): {setting_help(section, name)}"
    return entries


def _reference_to(section: type[Section], flags: list[str], offered: dict[str, str]) -> Iterator[str]:
    anchor = _title(section).lower().replace(" ", "-")
    if len(flags) == sum(name.startswith("--") for name in offered):
        yield f"the [{_title(section)}](#{anchor})"
    else:
        yield from (f"[`{flag}`](#{anchor})" for flag in flags)


def _title(section: type[Section]) -> str:
    return section.__name__.removesuffix("Settings").lower().replace("kafka", "Kafka") + " settings"


if __name__ == "__main__":
    PAGE.write_text(page())
