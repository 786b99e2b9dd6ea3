import argparse
import csv
import gzip
import json
import logging
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, Any

from stream_al.cli.lifecycle import stop_on_signal
from stream_al.cli.options import Options, add_flags
from stream_al.cli.terminal import progress
from stream_al.config import Duration, KafkaSettings, Section, StreamSettings
from stream_al.errors import StreamALError
from stream_al.kafka.clients import Clients, KafkaError, connected, explain, may_pass
from stream_al.kafka.layout import check_history
from stream_al.kafka.topics import create_topics
from stream_al.messages import StateEvent
from stream_al.offline.simulation import LEAD, LineSettings
from stream_al.offline.simulation.playback import Playback, PlaybackSettings, as_sent, record
from stream_al.offline.simulation.sender import Sender, choose_start
from stream_al.offline.simulation.working_week import WorkingWeek

log = logging.getLogger(__name__)

PAUSE_SECONDS = 1
FILE_STOPS = 2000
FILE_START = datetime(2026, 3, 2, 6, tzinfo=UTC)  # Fixed, so that a seed always gives the same file.


class SimulateSettings(Section):
    start: datetime | None = None
    """time of the first event; default: a fixed day in a file, and in Kafka now or after the last event"""
    oracle: bool = False
    """in Kafka, let a simulated operator answer the requests"""
    outage_at: Duration | None = None
    """this long after the start, the gateway is dead for two hours"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--output",
        type=Path,
        metavar="FILE",
        help=f"write {FILE_STOPS} stops (or --stops) with their root causes to a .csv or .jsonl file, "
        "which may be .gz. Without it, the events go to Kafka if --bootstrap-servers is set, "
        "else to standard output",
    )
    for section in (SimulateSettings, PlaybackSettings, LineSettings):
        add_flags(parser, section)
    add_flags(parser, StreamSettings, only=["seed", "schedule", "timezone"])
    add_flags(parser, KafkaSettings)


def run(args: argparse.Namespace) -> None:
    options = Options(args)
    settings, playback = options.section(SimulateSettings), options.section(PlaybackSettings)
    line, stream = options.section(LineSettings), options.stream(None)
    start = settings.start and settings.start.replace(tzinfo=settings.start.tzinfo or UTC)

    def week_from(first: datetime) -> WorkingWeek | None:
        has_time_off = stream.schedule or settings.outage_at is not None
        return WorkingWeek(stream.working_time, first, LEAD, settings.outage_at) if has_time_off else None

    if not args.output and options.is_given("bootstrap_servers"):
        stopping, kafka = stop_on_signal(), options.section(KafkaSettings)
        print(f"Sending {line.stream}; learn it with: stream-al run {line.flags}", file=sys.stderr)

        def begin(clients: Clients) -> Sender:
            first = choose_start(clients, line.stream, start)
            live = Playback(line, playback, stream.seed, first, week=week_from(first))
            return Sender(live, oracle=settings.oracle)

        with progress("stops") as show:
            for stops in _send(kafka, begin):
                if stopping():
                    return
                if playback.stops:
                    show(stops / playback.stops)
    elif settings.oracle:
        raise StreamALError("--oracle answers in Kafka, so it needs --bootstrap-servers and no --output")
    else:
        stops, week = playback.stops or FILE_STOPS, week_from(start := start or FILE_START)
        _write(args.output, line, record(line, stream.seed, start, stops, week), stops)
        if week:
            print(f"The true totals: {json.dumps(week.minutes(stream.min_stop))}", file=sys.stderr)


def _send(kafka: KafkaSettings, begin: Callable[[Clients], Sender]) -> Iterator[int]:
    """Yields the stops so far after each step. It waits for absent brokers, as the service does."""
    sender = None
    while True:
        with connected(kafka) as clients:
            try:
                check_history(clients, admin := clients.admin())
                create_topics(admin, kafka)
                sender = sender or begin(clients)
                for _ in sender.play(clients):
                    yield sender.playback.stops
                return
            except KafkaError as error:
                if not may_pass(error):
                    raise
                log.warning("waiting for Kafka: %s", explain(error))
        time.sleep(PAUSE_SECONDS)
        yield sender.playback.stops if sender else 0


def _write(
    path: Path | None, line: LineSettings, reports: Iterable[tuple[StateEvent, str | None]], stops: int
) -> None:
    done = 0
    with _open(path) as file, progress("stops") as show:
        columns = ["stream", "timestamp", "machine", "state", *(["code", "product"] * line.plant), "label"]
        write = _writer(file, columns, as_csv=path is not None and ".csv" in path.name.lower())
        for event, cause in reports:
            write(as_sent(event) | ({"label": cause} if cause else {}))
            if cause:
                show((done := done + 1) / stops)
    if path:
        print(f"Wrote {stops} stops; learn them with: stream-al replay {path} {line.flags}", file=sys.stderr)


def _open(path: Path | None) -> AbstractContextManager[IO[str]]:
    if path is None:
        return nullcontext(sys.stdout)
    if not path.name.lower().removesuffix(".gz").endswith((".csv", ".jsonl")):
        raise StreamALError(f"--output must end in .csv or .jsonl, with or without .gz: {path}")
    if path.suffix.lower() == ".gz":
        return gzip.open(path, "wt", encoding="utf-8", newline="")
    return path.open("w", encoding="utf-8", newline="")


def _writer(file: IO[str], columns: list[str], *, as_csv: bool) -> Callable[[dict[str, Any]], object]:
    if not as_csv:
        return lambda row: file.write(json.dumps(row) + "\n")
    table = csv.DictWriter(file, columns, lineterminator="\n")
    table.writeheader()
    return table.writerow
