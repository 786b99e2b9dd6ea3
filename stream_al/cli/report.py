import argparse
import logging
import math
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from itertools import count
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import get_args

from pydantic import ValidationError
from rich.console import Console

from stream_al.cli import replay
from stream_al.cli.files import check_paths
from stream_al.cli.options import Options, add_flags
from stream_al.cli.terminal import progress
from stream_al.config import KafkaSettings, first_problem
from stream_al.errors import RefusedError, StreamALError
from stream_al.inputs import Decoder, InputSettings
from stream_al.inputs.counts import explained
from stream_al.kafka.history_reader import open_history, update_history
from stream_al.report.calendar import Calendar, NamedPeriod
from stream_al.report.downtime import DEFAULT_DIMENSIONS, DIMENSIONS, Dimension, dimensions
from stream_al.report.formats import FORMATS, for_terminal
from stream_al.report.history import (
    Database,
    Feed,
    HistoryError,
    HistorySettings,
    StreamHistory,
    stream_names,
)
from stream_al.report.plant import Report, moment_to_compare, plant_report
from stream_al.report.selection import Filters, dates_of
from stream_al.report.words import Language

PIPED_WIDTH = 200
MOST_WARNINGS = 10
# Each filter's flag, what it takes, and its help. --shift belongs to shift mode.
FILTERS = {
    "start": ("--from", "DATE", "such as 2026-03-01 or 2026-03-01T06:00, in the line's time zone"),
    "end": ("--to", "DATE", "likewise; it is not included"),
    "place": ("--place", "NAME", "only this place"),
    "reason": ("--reason", "NAME", "only this reason"),
    "category": ("--category", "NAME", "only this category of reasons"),
    "product": ("--product", "NAME", "only this product"),
    "shift": ("--in-shift", "NAME", "only this shift of the roster"),
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file", type=Path, nargs="?", metavar="FILE", help="a recording to replay; without it, Kafka is read"
    )
    parser.add_argument("--stream", dest="line", metavar="NAME", help="only this line (default: all)")
    parser.add_argument(
        "--by",
        action="append",
        metavar="A,B",
        help=f"any of {', '.join(DIMENSIONS)} (default: {DEFAULT_DIMENSIONS})",
    )
    for name, (flag, metavar, summary) in FILTERS.items():
        parser.add_argument(flag, dest=f"only_{name}", metavar=metavar, help=summary)
    parser.add_argument("--period", choices=get_args(NamedPeriod), help="in place of --from and --to")
    parser.add_argument(
        "--compare-at",
        metavar="DATE",
        help="did it help? Compare the time before this moment with the time after",
    )
    parser.add_argument("--json", action="store_true", help="print the report as one JSON object")
    parser.add_argument("--language", choices=get_args(Language), default="en", help="of html and xlsx files")
    parser.add_argument(
        "--output",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help=f"write it as {', '.join(FORMATS)}, by the name's ending; may be repeated",
    )
    replay.add_replay_flags(parser)
    add_flags(parser, KafkaSettings)
    add_flags(parser, HistorySettings, only=["history_dir"])


def run(args: argparse.Namespace) -> None:
    options, by = Options(args), dimensions(",".join(args.by or [DEFAULT_DIMENSIONS]))
    filters = _filters(args, options, by)
    if not args.file and (args.state or args.predictions or args.verdicts):
        raise StreamALError("--state, --predictions and --verdicts need a file to replay")
    for path in args.output:
        if path.suffix[1:].lower() not in FORMATS:
            raise StreamALError(f"--output: {path} must end with one of .{', .'.join(FORMATS)}")
    check_paths(args.file, [("--output", path) for path in args.output])

    def read(database: Database) -> Report:
        with database.use() as connection:
            names, wall = _choose(args.line, stream_names(connection)), None if args.file else time.time()
            histories = [StreamHistory(connection, name, wall=wall) for name in names]
            return plant_report(histories, options.stream, filters, by, args.compare_at)

    report = _from_file(args, options, read) if args.file else _from_kafka(options, read)
    for path in args.output:
        path.write_bytes(FORMATS[path.suffix[1:].lower()].write(report, args.language))
    if args.json:
        print(report.to_json().decode())
    elif args.output:
        lines = report.name or f"{len(report.lines)} lines"
        print(f"Wrote {report.stops:,} stops of {lines} to {', '.join(map(str, args.output))}")
    else:
        Console(width=None if Console().is_terminal else PIPED_WIDTH).print(for_terminal(report))


def _filters(args: argparse.Namespace, options: Options, by: list[Dimension]) -> Filters:
    """Dates that cannot be meant are refused now, and not after a long file has been read."""
    try:
        filters = Filters(period=args.period, **{name: getattr(args, f"only_{name}") for name in FILTERS})
    except ValidationError as error:
        (name, *_), problem = first_problem(error)
        raise StreamALError(f"{FILTERS.get(name, [name])[0]}: {problem}") from None
    settings = options.stream(args.line)
    calendar = Calendar(settings.timezone, settings.roster)
    dates = (-math.inf, math.inf) if filters.period else dates_of(filters, calendar, now=0)
    if args.compare_at:
        moment_to_compare(args.compare_at, by, calendar, *dates)
    return filters


def _from_file(args: argparse.Namespace, options: Options, read: Callable[[Database], Report]) -> Report:
    if hasattr(args, "bootstrap_servers"):
        raise StreamALError("give a file or --bootstrap-servers, not both")
    with closing(Database()) as database:
        feed, order = Feed(database), count()
        with _logged() as warnings, database.transaction():
            _, counts = replay.play(args, options, lambda message: feed.take(message, next(order)))
        try:
            report = read(database)
        except RefusedError as error:
            hint = f". For a list of stops, `stream-al check {args.file}` shows how to name its columns"
            raise StreamALError(f"{error}{hint * (error.code == 'not-a-line')}") from None
    if counts.rejected or counts.ignored:
        report.warnings.append(
            "; ".join([f"not every record was used. Of {counts}", *explained(counts.ignored)])
        )
    report.warnings += [each.getMessage().removeprefix("note: ") for each in warnings[:MOST_WARNINGS]]
    if len(warnings) > MOST_WARNINGS:
        report.warnings.append(f"the command printed {len(warnings) - MOST_WARNINGS:,} more warnings")
    return report


@contextmanager
def _logged() -> Iterator[list[logging.LogRecord]]:
    """The warnings that are logged meanwhile. Whoever is shown the report does not see the terminal."""
    logger, handler = logging.getLogger("stream_al"), BufferingHandler(sys.maxsize)
    handler.setLevel(logging.WARNING)
    logger.addHandler(handler)
    try:
        yield handler.buffer
    finally:
        logger.removeHandler(handler)


def _from_kafka(options: Options, read: Callable[[Database], Report]) -> Report:
    kafka = options.section(KafkaSettings)
    decoder = Decoder.without_registry(options.section(InputSettings), options.zone)
    with closing(open_history(options.section(HistorySettings), kafka)) as database:

        def attempt() -> Report:
            with progress("reading the topics") as show:
                update_history(kafka, decoder, database, show)
            return read(database)

        try:
            return attempt()
        except HistoryError:
            if not database.damaged:
                raise
            return attempt()  # This one builds the history again.


def _choose(wanted: str | None, streams: list[str]) -> list[str]:
    if streams and wanted is not None and wanted not in streams:
        raise StreamALError(
            f"there is no stream {wanted!r}; choose with --stream among: {', '.join(streams[:50])}"
        )
    return [name for name in streams if wanted in (None, name)]
