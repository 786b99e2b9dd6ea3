import argparse
import csv
import gzip
import json
import sys
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, Any

from stream_al.cli.lifecycle import stop_on_signal
from stream_al.cli.options import Options, add_flags
from stream_al.cli.progress import progress
from stream_al.config import KafkaSettings, Section, StreamSettings
from stream_al.errors import StreamALError
from stream_al.kafka.clients import CALL_SECONDS, connected
from stream_al.kafka.topics import Topics, create_topics
from stream_al.messages import StateEvent, to_json
from stream_al.simulation import LEAD, MACHINES, LineSettings
from stream_al.simulation.playback import Playback, PlaybackSettings, record

FILE_STOPS = 2000
FILE_START = datetime(2026, 3, 2, 6, tzinfo=UTC)  # Fixed, so that a seed always gives the same file.
QUIET_SECONDS = 15  # The oracle stays this long after the last report, for stops that still wait.


class SimulateSettings(Section):
    start: datetime | None = None
    """the time of the first report; without it, now for Kafka and a fixed day for a file"""
    oracle: bool = False
    """in Kafka, let a simulated operator answer the requests"""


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
    add_flags(parser, StreamSettings, only=["seed"])
    add_flags(parser, KafkaSettings)


def run(args: argparse.Namespace) -> None:
    options = Options(args)
    settings, playback = options.section(SimulateSettings), options.section(PlaybackSettings)
    line, seed = options.section(LineSettings), options.stream(None).seed
    start = settings.start and settings.start.replace(tzinfo=settings.start.tzinfo or UTC)
    hint = f"--lead {LEAD} --machines {','.join(MACHINES)}"
    if not args.output and options.said("bootstrap_servers"):
        print(f"Sending {line.stream}; learn it with: stream-al run {hint}", file=sys.stderr)
        with progress("stops") as show:
            live = Playback(line, playback, seed, start)
            send(
                live,
                options.section(KafkaSettings),
                settings.oracle,
                lambda: playback.stops and show(live.stops / playback.stops),
            )
        return
    if settings.oracle:
        raise StreamALError(
            "--oracle answers requests in Kafka, so it needs --bootstrap-servers and no --output"
        )
    stops, done = playback.stops or FILE_STOPS, 0
    with _open(args.output) as file, progress("stops") as show:
        write = _writer(file, as_csv=bool(args.output) and ".csv" in args.output.name.lower())
        for event, cause in record(line, seed, start or FILE_START, stops):
            write(_report(event) | ({"label": cause} if cause else {}))
            if cause:
                show((done := done + 1) / stops)
    if args.output:
        print(f"Wrote {stops} stops; learn them with: stream-al replay {args.output} {hint}", file=sys.stderr)


def send(playback: Playback, settings: KafkaSettings, oracle: bool, on_step: Callable[[], object]) -> None:
    stopping, topics = stop_on_signal(), Topics.of(settings)
    with connected(settings) as clients:
        create_topics(clients.admin(), settings)
        producer, requests = clients.producer(linger_ms=5), clients.consumer()
        if oracle:
            requests.subscribe([topics.label_requests])
        busy = time.monotonic()
        while not stopping() and (playback.running or (oracle and time.monotonic() - busy < QUIET_SECONDS)):
            reports = [(topics.events, e.stream, json.dumps(_report(e)).encode()) for e in playback.reports()]
            answers = [(topics.labels, label.stream, to_json(label)) for label in playback.answers()]
            for receipt in [
                producer.send(topic, value, key.encode()) for topic, key, value in reports + answers
            ]:
                receipt.get(CALL_SECONDS)
            if oracle:
                for batch in requests.poll(0 if reports else 20).values():
                    for request in batch:
                        playback.ask(json.loads(request.value)["id"])
            elif not reports:
                time.sleep(0.02)
            if reports or answers or playback.owes_answers:
                busy = time.monotonic()
            on_step()


def _report(event: StateEvent) -> dict[str, Any]:
    timestamp = event.timestamp.isoformat(timespec="milliseconds")
    return {"stream": event.stream, "timestamp": timestamp, "machine": event.machine, "state": event.state}


def _open(path: Path | None) -> AbstractContextManager[IO[str]]:
    if path is None:
        return nullcontext(sys.stdout)
    if not path.name.lower().removesuffix(".gz").endswith((".csv", ".jsonl")):
        raise StreamALError(f"--output must end in .csv or .jsonl, with or without .gz: {path}")
    if path.suffix.lower() == ".gz":
        return gzip.open(path, "wt", encoding="utf-8", newline="")
    return path.open("w", encoding="utf-8", newline="")


def _writer(file: IO[str], *, as_csv: bool) -> Callable[[dict[str, Any]], object]:
    if not as_csv:
        return lambda row: file.write(json.dumps(row) + "\n")
    table = csv.DictWriter(file, ["stream", "timestamp", "machine", "state", "label"], lineterminator="\n")
    table.writeheader()
    return table.writerow
