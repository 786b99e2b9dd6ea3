import argparse
import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from pydantic import Field

from stream_al.cli.options import Options, add_flags
from stream_al.config import KafkaSettings, Section, StreamSettings
from stream_al.errors import RefusedError
from stream_al.inputs import Decoder, Entry, InputSettings, read_file
from stream_al.messages import Event, FeatureEvent, StateEvent, Value
from stream_al.names import fold

SHOWN_BYTES = 300
SHOWN_FEATURES = 12


class CheckSettings(Section):
    count: int = Field(default=10, ge=1, le=100_000)
    """how many records to show: the first of a file, the latest of the topics"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, nargs="?", metavar="FILE", help="without it, the event topics")
    add_flags(parser, CheckSettings)
    add_flags(parser, StreamSettings, only=["lead", "timezone"])
    add_flags(parser, InputSettings)
    add_flags(parser, KafkaSettings)


def run(args: argparse.Namespace) -> None:
    options = Options(args)
    options.stream(None)  # A wrong setting should show even if no record needs it.
    count = options.section(CheckSettings).count
    events: list[Event] = []
    refused = 0
    for outcome in _check_file(args.file, options, count) if args.file else _check_topics(options, count):
        if outcome is None:
            refused += 1
        else:
            events.append(outcome)
    print()
    _say(f"{len(events)} understood, {refused} refused")
    for line in _describe_lines(events, options):
        _say(line)


def _check_file(path: Path, options: Options, count: int) -> Iterator[Event | None]:
    """Prints each line's meaning. Yields its event, or None if it is refused."""
    for item in islice(read_file(path, options.section(InputSettings), options.zone), count):
        if isinstance(item, Entry):
            label = f", label {item.label!r}" if item.label else ""
            _say(f"line {item.line}: {_describe(item.event)}{label}")
            yield item.event
        else:
            _say(f"line {item.line}: refused: {item.reason}")
            yield None


def _check_topics(options: Options, count: int) -> Iterator[Event | None]:
    from stream_al.kafka.peek import peek  # A file is checked sooner without the Kafka client.

    decoder = Decoder(options.section(InputSettings), options.zone)
    records = peek(options.section(KafkaSettings), decoder, count)
    if not records:
        _say("The event topics hold no records yet.")
    for record in records:
        key = f", key {_excerpt(record.key)}" if record.key else ""
        _say(f"{record.topic}, partition {record.partition}, offset {record.offset}{key}")
        _say(f"  {_excerpt(record.value)}")
        events = decoder.events(record)
        if not events:
            _say("  -> ignored: it holds none of the states, flags or rows that the sources ask for")
        for event in events:
            if isinstance(event, RefusedError):
                _say(f"  -> refused ({event.reason}): {event}")
                yield None
            else:
                _say(f"  -> {_describe(event)}")
                yield event


def _describe(event: Event) -> str:
    time = event.timestamp.isoformat(timespec="milliseconds") if event.timestamp else "no time"
    return f"stream {event.stream!r}, {time}, " + (
        _describe_row(event) if isinstance(event, FeatureEvent) else _describe_state(event)
    )


def _describe_state(event: StateEvent) -> str:
    flags = {"starved": event.starved, "blocked": event.blocked, "planned": event.planned}
    said = [flag if on else f"not {flag}" for flag, on in flags.items() if on is not None]
    return f"machine {event.machine!r} is {', '.join([event.state, *said] if event.state else said)}"


def _describe_row(event: FeatureEvent) -> str:
    case = f"id {event.id!r}, " if event.id else ""
    shown = [f"{name}={_value(value)}" for name, value in islice(event.features.items(), SHOWN_FEATURES)]
    more = ["..."] if len(event.features) > SHOWN_FEATURES else []
    return f"{case}{len(event.features)} features ({', '.join(shown + more)})"


def _value(value: Value) -> str:
    return "missing" if value is None else repr(value).removesuffix(".0")


def _describe_lines(events: list[Event], options: Options) -> Iterator[str]:
    """A lead that is unset or misspelt is the usual reason why a line yields no case."""
    lines: dict[str, dict[str, str]] = {}
    for event in events:
        if isinstance(event, StateEvent):
            lines.setdefault(event.stream, {}).setdefault(fold(event.machine), event.machine)
    for stream, machines in lines.items():
        yield f"stream {stream!r} has the machines {', '.join(map(repr, machines.values()))}"
        if (lead := options.stream(stream).lead) is None:
            yield "  it needs --lead, the machine whose stops are the cases"
        elif fold(lead) not in machines:
            yield f"  its lead machine {lead!r} is not in these records"


def _excerpt(data: bytes | None) -> str:
    if data is None:
        return "(no value)"
    return data[:SHOWN_BYTES].decode(errors="backslashreplace") + ("..." if len(data) > SHOWN_BYTES else "")


def _say(text: str) -> None:
    """Escape control characters, and characters that the terminal's encoding lacks, then print."""
    text = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
    print(text.encode(sys.stdout.encoding, "backslashreplace").decode(sys.stdout.encoding))
