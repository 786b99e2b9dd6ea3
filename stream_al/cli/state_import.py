"""`state import`: a stream's own past replaces its state, while a sister line's labels are added to it."""

import argparse
from collections.abc import Mapping

from stream_al.cli.options import Options
from stream_al.engine.storage.records import NewerStateError, StateError
from stream_al.engine.storage.state_file import FILE_NAME, read_state
from stream_al.engines import FIRST_MACHINE, Streams
from stream_al.errors import StreamALError
from stream_al.inspection import Inspection
from stream_al.kafka.envelopes import Command
from stream_al.kafka.remote import import_commands, learn_commands, verdict_commands
from stream_al.lines.model import LineModel, as_line
from stream_al.lines.sisters import borrowed, lessons_of
from stream_al.messages import DEFAULT_STREAM
from stream_al.names import as_place, fold
from stream_al.offline.replay.replay import ORACLE_RECORD
from stream_al.report.history.warm_start import PastStops

DAMAGED = (StateError, LookupError, TypeError, ValueError)  # What reading a damaged state raises.


def import_commands_for(
    args: argparse.Namespace, options: Options, live: Mapping[str, bytes]
) -> list[Command]:
    """Also prints what they will do. `live` has the stream's present records."""
    state = read_state(args.file)
    source = args.source or (next(iter(state)) if len(state) == 1 else args.name)
    if source not in state:
        raise StreamALError(
            f"{args.file} has no stream {source!r}; choose with --from among: {', '.join(state)}"
        )
    records = {name: record for name, record in state[source].items() if name != ORACLE_RECORD}
    streams, past = Streams(options.stream), PastStops()
    streams.restore(args.name, records)  # Fail here, not in the service.
    line = as_line((engine := streams.engines[args.name]).model)
    if (args.map or args.history is False) and (args.history or not line):
        raise StreamALError(
            "--map and --no-history are for a sister line, of which only the labels are taken"
        )
    folder = args.file if args.file.is_dir() else args.file.parent if args.file.name == FILE_NAME else None
    if line and not _is_own(args, source, records, live, is_replay=folder is not None):
        return _from_sister(args, options, source, line, live)
    if not line and engine.cases and FIRST_MACHINE in live:
        raise StreamALError(
            f"{args.name!r} is a line, and {args.file} has a model of feature rows, which would refuse its "
            "machine states. To undo a reset, restore a backup or import an export from before it"
        )
    if folder:
        past.read(folder)
    if line and args.history is None and source != args.name:
        print(
            f"{args.file} names no line, so its stops are taken for the past of {args.name!r}, and count in "
            "its report. For a sister line's file, use --no-history, which takes only the labels. "
            f"To remove the stops again: stream-al state remove-stops {args.name} --from {source}"
        )
    print(replaced(args.name, live))
    verdicts = past.imported(source, args.name, engine.verdicts())
    return verdict_commands(args.name, "history", verdicts) + import_commands(args.name, records)


def _is_own(
    args: argparse.Namespace,
    source: str,
    records: Mapping[str, bytes],
    live: Mapping[str, bytes],
    *,
    is_replay: bool,
) -> bool:
    """Whether the file holds this line's own past, which replaces its model."""
    if args.history is not None or args.map:
        return bool(args.history)
    if source != DEFAULT_STREAM:
        return bool(source == args.name)
    # Any line may have the default name, so it is no reason to discard what this one has learned.
    if not (labelled := _labelled_stops(args.name, live)):
        return is_replay or source == args.name
    return source == args.name and not labelled.isdisjoint(_labelled_stops(source, records))


def _labelled_stops(stream: str, records: Mapping[str, bytes]) -> set[str]:
    """Empty if the stream's model holds no label, or is damaged."""
    try:
        inspection = Inspection(stream, records)
        has_labels = inspection.exists and inspection.summary().labels
        return {label["id"] for label in inspection.labels().values()} if has_labels else set()
    except DAMAGED:
        return set()


def _from_sister(
    args: argparse.Namespace, options: Options, source: str, sister: LineModel, live: Mapping[str, bytes]
) -> list[Command]:
    if not (lessons := lessons_of(sister, source, _machine_map(args.map))):
        raise StreamALError(
            f"{source!r} has no labels to learn from. If its stops are this line's own, add --history"
        )
    print(
        f"{args.name!r} learns from {len(lessons)} labels of {source!r}, and takes none of its stops. "
        "If these are the line's own past, use --history"
    )
    streams = Streams(options.stream)
    streams.restore(args.name, live)
    line = as_line(streams.engines[args.name].model)
    if line and (former := borrowed(line, source)):
        print(f"They replace the {len(former)} labels of an earlier import of {source!r}")
    known = {fold(place) for place in line.source.places()} if line else set()
    theirs = dict.fromkeys(place for lesson in lessons for place in lesson["evidence"]["places"])
    if known and (strangers := [place for place in theirs if fold(place) not in known]):
        print(
            f"So far {args.name!r} has no {', '.join(strangers)}. If it has other names for them, "
            "import again with --map, which replaces this import"
        )
    return learn_commands(args.name, lessons)


def _machine_map(text: str) -> dict[str, str]:
    pairs = [[as_place(name.strip()) for name in pair.split("=")] for pair in text.split(",") if pair.strip()]
    if not all(len(pair) == 2 and all(pair) for pair in pairs):
        raise StreamALError(f"--map: {text!r} is not like fill=filler-2,wash=washer-2")
    return {pair[0]: pair[1] for pair in pairs}


def replaced(stream: str, records: Mapping[str, bytes]) -> str:
    """A mistyped name would otherwise replace a good model, or miss the live one, without a word."""
    try:
        if not (inspection := Inspection(stream, records)).exists:
            return f"There is no stream {stream!r} yet, so this replaces nothing"
        old = inspection.summary()
    except NewerStateError:
        raise
    except DAMAGED:
        return f"This replaces the damaged state of {stream!r}: the labels that can be read go to the archive"
    return (
        f"This replaces the model of {stream!r}, which has seen {old.cases} cases: its {old.labels} labels "
        f"go to the archive, and its {old.open_requests} open requests expire"
    )
