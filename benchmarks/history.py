"""How fast the console is with many stops held: its restart, a month's report and pages of the list.

The verdicts are made up, and go through a broker of the benchmark's own into a real console.
Times are the console's CPU seconds, read from /proc, so this needs Linux.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from random import Random

import httpx
from confluent_kafka import Producer

from benchmarks.output import show
from scripts.broker import Cluster, free_ports
from stream_al.messages import Period, Verdict, moment, stop_id, to_json

STREAM, START = "line-1", 1_704_067_200  # 1 January 2024.
CAUSES = [(f"machine {place}", f"reason {reason}") for place in range(15) for reason in range(4)]
MONTH = {"from": "2024-01-15", "to": "2024-02-15"}
CALLS = {
    "a month by place and reason": ("report", MONTH),
    "a month by day, shift and place": ("report", MONTH | {"by": "day,shift,place"}),
    "the list's first page": ("cases", {}),
    "a page of one place in that month": ("cases", MONTH | {"place": "machine 3"}),
    "a page of one shift": ("cases", {"shift": "22:00"}),
    "one old stop, to correct it": ("case", {"id": stop_id(STREAM, "fill", moment(START))}),
    "a search that reads every stop and finds none": ("cases", {"search": "reason", "longer_than": 600}),
    "a search for part of an id": ("cases", {"search": "2024-01-20T10"}),
}


def verdicts(count: int, gap: float) -> Iterator[Verdict]:
    """One stop every `gap` seconds, of which 5% are answered."""
    random, seconds = Random(0), 0.0
    for number in range(count):
        start, product = START + number * gap, f"product {number // 500 % 8}"
        edges = [moment(at) for at in (start - gap, start - gap + seconds, start)]
        seconds = round(min(random.lognormvariate(2, 1.2), gap - 1), 3)
        (place, reason), *others = likeliest = random.sample(CAUSES, 5)
        label, asked = f"{place} / {reason}", random.random() < 0.05
        yield Verdict(
            stream=STREAM,
            id=stop_id(STREAM, "fill", edges[2]),
            timestamp=edges[2],
            label=label,
            source="human" if asked else "model",
            suggestion=label,
            confidence=0.8,
            request="answered" if asked else None,
            duration_seconds=seconds,
            place=place,
            reason=reason,
            product=product,
            probabilities=dict(zip(map(" / ".join, likeliest), (0.8, 0.1, 0.05, 0.02, 0.01), strict=True)),
            query_probability=0.05,
            codes={name: f"E{text[-1]}{random.randrange(3)}" for name, text in [*others, (place, reason)]},
            periods=[
                Period(state="halted", start=edges[0], end=edges[1], product=product),
                Period(state="productive", start=edges[1], end=edges[2], product=product),
            ],
        )


class ConsoleProcess:
    def __init__(self, process: subprocess.Popen, http: httpx.Client) -> None:
        self.process, self.http = process, http

    def cpu(self) -> float:
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def is_ready(self) -> bool:
        assert self.process.poll() is None, "the console has ended"
        try:
            return self.http.get("/readyz").is_success
        except httpx.TransportError:
            return False

    def cost(self, route: str, query: dict, repeats: int = 3) -> float:
        before = self.cpu()
        for _ in range(repeats):
            self.http.get(f"/api/{route}", params={"stream": STREAM, **query}).raise_for_status()
        return (self.cpu() - before) / repeats


@contextmanager
def console(servers: str, folder: Path) -> Iterator[ConsoleProcess]:
    (port,) = free_ports(1)
    flags = {"bootstrap-servers": servers, "port": port, "history-dir": folder, "roster": "06:00,14:00,22:00"}
    command = [sys.executable, "-m", "stream_al", "console", *(f"--{k}={v}" for k, v in flags.items())]
    process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
    try:
        with httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=120) as http:
            running = ConsoleProcess(process, http)
            while not running.is_ready():
                time.sleep(0.2)
            yield running
    finally:
        process.terminate()
        process.wait()


def measure(servers: str, folder: Path, stops: int, gap: float) -> None:
    with console(servers, folder) as empty:  # It also creates the topics.
        rows = [("a start with no stops", empty.cpu())]
    producer = Producer({"bootstrap.servers": servers, "compression.type": "lz4", "log_level": 0})
    for number, verdict in enumerate(verdicts(stops, gap), 1):
        producer.produce("stream-al.verdicts", to_json(verdict), f"{STREAM}/{verdict.id}", partition=0)
        if number % 20_000 == 0:
            producer.flush()
    producer.flush()
    with console(servers, folder) as first:
        rows.append(("a start that reads all topics", building := first.cpu()))
    with console(servers, folder) as again:
        rows.append(("a restart", again.cpu()))
        rows += [(name, again.cost(*call)) for name, call in CALLS.items()]
    size = sum(path.stat().st_size for path in folder.iterdir()) / 1e6
    show(
        f"{stops:,} stops, {31 * 86400 / gap:,.0f} in the month, {size:,.0f} MB",
        ("", "CPU seconds", "of reading all topics"),
        [(name, f"{seconds:.2f}", f"{seconds / building:.2%}") for name, seconds in rows],
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.history", description=__doc__)
    parser.add_argument("--stops", type=int, default=1_000_000)
    parser.add_argument("--gap", type=float, default=60, help="seconds from one stop to the next")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        cluster = Cluster(Path(name) / "kafka", free_ports(1))
        try:
            cluster.start()
            measure(cluster.servers, Path(name) / "history", args.stops, args.gap)
        finally:
            cluster.kill()


if __name__ == "__main__":
    main()
