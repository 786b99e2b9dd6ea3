import argparse
import json
import logging
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

from pydantic import Field

from stream_al.cli.options import Options, add_flags
from stream_al.cli.terminal import printable
from stream_al.config import KafkaSettings, Section, StreamSettings
from stream_al.errors import RefusedError
from stream_al.inputs import Decoder, Entry, Ignored, InputCounts, InputSettings, Rejected, in_time_order
from stream_al.inputs.counts import EXPLANATIONS, explained
from stream_al.inputs.files.reader import read_items
from stream_al.inputs.logs.inference import Reading
from stream_al.inputs.logs.odd_rows import SHOWN_LINES
from stream_al.inputs.logs.rows import Item
from stream_al.inputs.records import Implied, Interval
from stream_al.lines.source import LineSource
from stream_al.messages import Event, FeatureEvent, StateEvent, Value
from stream_al.names import fold

log = logging.getLogger(__name__)

SHOWN_BYTES = 300
SHOWN_FEATURES = 12
SHOWN_FIELDS = 40
EXAMINED = 20_000  # Records of a log.
COUNTS = ("records", "used", "repeats", "ignored", "rejected")

Say = Callable[[str], None]


class CheckSettings(Section):
    count: int = Field(default=10, ge=1, le=100_000)
    """how many records to show: the first of a file, the latest of the topics"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, nargs="?", metavar="FILE", help="without it, the event topics")
    parser.add_argument(
        "--json",
        action="store_true",
        help="print only the counts of used, ignored and rejected records, as JSON",
    )
    add_flags(parser, CheckSettings)
    add_flags(parser, StreamSettings, only=["lead", "timezone"])
    add_flags(parser, InputSettings)
    add_flags(parser, KafkaSettings)


def run(args: argparse.Namespace) -> None:
    options = Options(args)
    options.stream(None)  # A wrong setting should show even if no record needs it.
    count = options.section(CheckSettings).count
    say: Say = (lambda _: None) if args.json else _say
    unread: dict[str, None] = {}
    readings: list[Reading] = []
    if args.file:
        items = _check_file(args.file, options, count, unread, readings, say)
    else:
        items = list(_check_topics(options, count, unread, say))
    counts, events = _counts(items, options), [item.event for item in items if isinstance(item, Entry)]
    if args.json:
        result = {name: getattr(counts, name) for name in COUNTS} | {"ignored_fields": list(unread)}
        choices = [reading._asdict() for reading in readings]
        print(json.dumps(result | ({"readings": choices} if choices else {})))
        return
    print()
    _say(f"{len(events)} understood, {sum(isinstance(item, Rejected) for item in items)} refused")
    _say(f"records {counts}")
    for line in explained(counts.ignored):
        _say(f"  {line}")
    if unread:
        more = f" and {len(unread) - SHOWN_FIELDS} more" * (len(unread) > SHOWN_FIELDS)
        _say(f"ignored fields: {', '.join(repr(name[:100]) for name in islice(unread, SHOWN_FIELDS))}{more}")
    for line in _describe_lines(events, options):
        _say(line)
    for reading in readings:
        print()
        _say(f"{reading.chosen}.")
        _say(f"  {reading.otherwise}, put in the config file:")
        for line in reading.config:
            _say(f"    {line}")


def _check_file(
    path: Path, options: Options, count: int, unread: dict[str, None], readings: list[Reading], say: Say
) -> list[Item]:
    settings, all_unread, most = options.section(InputSettings), dict[str, None](), max(count, EXAMINED)
    rest = read_items(path, settings, options.zone, unread=all_unread, readings=readings, most=most)
    items = []
    for item in islice(rest, count):
        say(f"line {item.line}: {_meaning(item)}")
        items.append(item)
    unread |= all_unread
    shown = len(items)
    # Whether a row of a log is odd shows only beside the others.
    if any(isinstance(item, Entry) and isinstance(item.event, StateEvent) for item in items):
        items += rest
    if len(items) > shown:
        say(f"The counts below cover these {shown:,} records. The warnings cover {len(items):,} records.")
    if len(items) == most > count:
        log.warning("only the first %d records are examined; --count reads more", most)
    entries = list(in_time_order(item for item in items if not isinstance(item, Ignored)))
    said, lines = set(map(id, items[:shown])), {item.line for item in items[:shown]}
    refused = [entry for entry in entries if isinstance(entry, Rejected) and id(entry) not in said]
    for entry in refused[:SHOWN_LINES]:
        log.warning("line %d: %s", *entry)
    if refused[SHOWN_LINES:]:
        log.warning("%d more records are refused", len(refused) - SHOWN_LINES)
    ignored = [item for item in items[:shown] if isinstance(item, Ignored)]
    read = set(map(id, items))  # Sorting replaces the rows that it rejects or moves.
    replaced = {id(e) for e in entries if id(e) not in read and e.line in lines and type(e) is not Implied}
    kept = said | replaced
    return [*ignored, *(entry for entry in entries if id(entry) in kept)]


def _check_topics(options: Options, count: int, unread: dict[str, None], say: Say) -> Iterator[Item]:
    from stream_al.kafka.clients import connected  # A file is checked sooner without the Kafka client.
    from stream_al.kafka.peek import peek

    decoder = Decoder(options.section(InputSettings), options.zone)
    decoder.messages.read_in_order()
    decoder.messages.unread = unread
    with connected(options.section(KafkaSettings)) as clients:
        records = peek(clients, decoder, count)
    if not records:
        say("The event topics hold no records yet.")
    for record in records:
        key = f", key {_excerpt(record.key)}" if record.key else ""
        say(f"{record.topic}, partition {record.partition}, offset {record.offset}{key}")
        say(f"  {_excerpt(record.value)}")
        for outcome in decoder.read(record):
            if isinstance(outcome, RefusedError):
                hint = "; or its birth is older than these records: see --count" * ("rebirth" in str(outcome))
                say(f"  -> refused ({outcome.reason}): {outcome}{hint}")
                yield Rejected(0, str(outcome))
            else:
                item = outcome if isinstance(outcome, Ignored) else Entry(0, outcome, None)
                say(f"  -> {_meaning(item)}")
                yield item


def _counts(items: list[Item], options: Options) -> InputCounts:
    """Machine states also pass through a line, which finds repeats and wrong times. An id counts once."""
    counts = InputCounts(len(items), sum(isinstance(item, Rejected) for item in items))
    counts.unused.update(item.reason for item in items if isinstance(item, Ignored))
    lines: dict[str, LineSource] = {}
    for entry in items:
        if isinstance(entry, Entry) and isinstance(event := entry.event, StateEvent):
            if event.stream not in lines:
                settings = options.stream(event.stream)
                settings = settings.model_copy(update={"lead": settings.lead or event.machine})
                lines[event.stream] = LineSource(event.stream, settings, log.warning)
            try:
                lines[event.stream].observe(event)
            except RefusedError as refusal:
                log.warning("machine %r: %s", event.machine, refusal)
                counts.rejected += 1
    rows = [item.event for item in items if isinstance(item, Entry) and isinstance(item.event, FeatureEvent)]
    for (_, case), count in Counter((row.stream, row.id) for row in rows if row.id).items():
        if count > 1:
            log.warning("%d rows have the id %r: only the first is used", count, case)
            counts.rejected += count - 1
    for line in lines.values():
        line.count_untrusted()
        counts.unused += line.unused.counts
    return counts


def _meaning(item: Item) -> str:
    if isinstance(item, Rejected):
        return f"refused: {item.reason}"
    if isinstance(item, Ignored):
        what = repr(item.tag[:100]) if item.tag else EXPLANATIONS[item.reason]
        return f"ignored ({item.reason}): {what}"
    end = item.end if isinstance(item, Interval) else None
    until = f" until {end.isoformat(timespec='milliseconds')}" if end else ""
    return _describe(item.event) + until + (f", label {item.label!r}" if item.label else "")


def _describe(event: Event) -> str:
    time = event.timestamp.isoformat(timespec="milliseconds") if event.timestamp else "no time"
    what = _describe_row(event) if isinstance(event, FeatureEvent) else _describe_state(event)
    return f"stream {event.stream!r}, {time}, {what}"


def _describe_state(event: StateEvent) -> str:
    flags = {"starved": event.starved, "blocked": event.blocked, "planned": event.planned}
    said = [flag if on else f"not {flag}" for flag, on in flags.items() if on is not None]
    said = [event.state, *said] if event.state else said
    details = {"code": event.code, "product": event.product, "speed": event.speed}
    has = ", ".join(
        f"{name} {_value(value)}" if value != "" else "no code"
        for name, value in details.items()
        if value is not None
    )
    parts = [f"is {', '.join(said)}"] * bool(said) + [f"has {has}"] * bool(has)
    return f"machine {event.machine!r} {' and '.join(parts)}"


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
            yield f"  its lead machine {lead!r} is not in these records; --count reads more of them"


def _excerpt(data: bytes | None) -> str:
    if data is None:
        return "(no value)"
    return data[:SHOWN_BYTES].decode(errors="backslashreplace") + ("..." if len(data) > SHOWN_BYTES else "")


def _say(text: str) -> None:
    print(printable(text))
