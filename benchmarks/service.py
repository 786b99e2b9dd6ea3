"""The service beside bare kafka-python loops on a real broker: `python -m benchmarks.service [PART ...]`."""

import argparse
import json
import os
import re
import signal
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
from confluent_kafka import OFFSET_BEGINNING, Consumer, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewTopic
from sklearn.datasets import make_classification

from benchmarks import reading
from scripts.broker import Cluster, free_ports
from stream_al.config import StreamSettings
from stream_al.engines import Streams
from stream_al.kafka.layout import LASTING
from stream_al.kafka.ownership import partition_of
from stream_al.kafka.state_records import state_key
from stream_al.kafka.state_topic import LAYOUT, SLOT
from stream_al.kafka.topics import CONFIGS
from stream_al.messages import FeatureEvent, Label, LabelRequest, stop_id
from stream_al.offline.simulation import LEAD, LineSettings
from stream_al.offline.simulation.playback import record

PARTITIONS = 2
STREAMS = ("oven-1", "oven-2")  # One on each partition.
START = datetime(2026, 3, 2, tzinfo=UTC)
ROUNDS = 5  # After one more, which warms up.
HERE = Path(__file__).parents[1]
# Runs in the folder of each release, so that each restores a state of its own making.
SAVED_LINE = """
import json
from benchmarks.service import line
print(json.dumps({name: record.decode() for name, record in line(1000, 3)[0].items()}))
"""


class Bench:
    """A fresh set of topics, with saved state if there is any."""

    def __init__(self, servers: str, state: dict[str, dict[str, bytes]]) -> None:
        self.servers, self.prefix = servers, f"b{uuid.uuid4().hex[:8]}"
        settings = {"bootstrap.servers": servers, "log_level": 0}
        self.producer = Producer(settings | {"partitioner": "murmur2_random", "message.max.bytes": 8_000_000})
        self.reader = Consumer(settings | {"group.id": "bench", "fetch.wait.max.ms": 10})
        configs = {"events": {}, "predictions": {}, "state": {"cleanup.policy": "compact"}}
        configs |= {role: CONFIGS[role] for role in LASTING}  # Without them, the state looks like a remnant.
        admin = AdminClient(settings)
        for made in admin.create_topics(
            [NewTopic(self.topic(n), PARTITIONS, config=c) for n, c in configs.items()]
        ).values():
            made.result(60)
        layout = json.dumps({"format": 1, "data": {"slots": PARTITIONS}}).encode()  # Every release reads it.
        self.send("state", [(state_key(SLOT, LAYOUT), layout)], partition=0)
        for stream, records in state.items():
            saved = ((state_key(stream, name), value) for name, value in records.items())
            self.send("state", saved, partition=partition_of(stream, PARTITIONS))

    def topic(self, role: str) -> str:
        return f"{self.prefix}.{role}"

    def send(self, role: str, records: Iterable[tuple[bytes, bytes]], **place: int) -> None:
        for count, (key, value) in enumerate(records):
            self.producer.produce(self.topic(role), value, key, **place)
            if count % 20_000 == 19_999:
                self.producer.flush()
        self.producer.flush()

    @contextmanager
    def process(self, *command: str, source: Path = HERE) -> Iterator["Process"]:
        (port,) = free_ports(1)
        flags = ["--bootstrap-servers", self.servers, "--topic-prefix", self.prefix, "--port", str(port)]
        arguments = [sys.executable, "-m", *command, *flags]
        with subprocess.Popen(arguments, cwd=source, stderr=subprocess.DEVNULL) as child:
            try:
                process = Process(child, port)
                process.wait("stream_al_ready", 1)
                yield process
            finally:
                child.kill()


class Process:
    def __init__(self, child: subprocess.Popen, port: int) -> None:
        self.child = child
        self._url = f"http://127.0.0.1:{port}/metrics"

    def metrics(self) -> dict[str, float]:
        totals: dict[str, float] = {}
        with suppress(OSError), urllib.request.urlopen(self._url) as page:
            for name, value in re.findall(r"^(\w+)(?:\{.*\})? (\S+)$", page.read().decode(), re.M):
                totals[name] = totals.get(name, 0) + float(value)
        return totals

    def cpu_seconds(self) -> float:
        user, system = Path(f"/proc/{self.child.pid}/stat").read_text().split()[13:15]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")

    def wait(self, name: str, value: float) -> dict[str, float]:
        """A scrape costs the process CPU time, so we scrape only when it seems idle."""
        deadline = time.monotonic() + 600
        while True:
            before = self.cpu_seconds()
            time.sleep(0.2)
            if self.cpu_seconds() - before < 0.025 and (metrics := self.metrics()).get(name, 0) >= value:
                return metrics
            assert self.child.poll() is None, f"{self.child.args} has ended"
            assert time.monotonic() < deadline, f"{name} never reached {value}"


def trained(stream: str, events: list, truth: dict[str, str], labels: int) -> dict[str, bytes]:
    """The saved state of a stream whose first cases were all labelled."""
    streams = Streams(lambda _: StreamSettings(lead=LEAD, warm_up=labels, budget="0%"), explain=False)
    engine = streams.engine(stream)
    for outputs in engine.observe(events):
        for output in outputs:
            if isinstance(output, LabelRequest):
                engine.label(Label(stream=stream, id=output.id, label=truth[output.id]))
    assert engine.status().labels >= 0.9 * labels
    return {name: value for name, value in streams.save(stream).items() if value is not None}


def rows(count: int) -> tuple[dict[str, dict[str, bytes]], list[tuple[bytes, bytes]]]:
    """Models of 500 labels, and further rows of 20 features."""
    matrix, classes = make_classification(count + 1000, 20, n_informative=8, n_classes=4, random_state=0)
    features = [{f"f{n}": value for n, value in enumerate(row)} for row in matrix.round(4).tolist()]
    history = [FeatureEvent(id=str(n), features=features[n]) for n in range(1000)]
    state = trained("default", history, {str(n): f"class-{classes[n]}" for n in range(1000)}, 500)
    messages = [
        {"stream": STREAMS[n % 2], "id": f"part-{n}", "features": f} for n, f in enumerate(features[1000:])
    ]
    return dict.fromkeys(STREAMS, state), [(m["stream"].encode(), json.dumps(m).encode()) for m in messages]


def line(history: int, stops: int) -> tuple[dict[str, bytes], Callable[[str], list[tuple[bytes, bytes]]]]:
    """A model of 300 labels that has seen `history` stops, and the reports that follow."""
    reports = list(record(LineSettings(), 0, START, history + stops))
    truth = {stop_id(e.stream, e.machine, e.timestamp): cause for e, cause in reports if cause}
    cut = [n for n, (_, cause) in enumerate(reports) if cause][history]
    state = trained("line-1", [event for event, _ in reports[:cut]], truth, 300)

    def later(stream: str) -> list[tuple[bytes, bytes]]:
        events = (event for event, _ in reports[cut:])
        messages = (
            {"stream": stream, "timestamp": e.timestamp.isoformat(), "machine": e.machine, "state": e.state}
            for e in events
        )
        return [(stream.encode(), json.dumps(message).encode()) for message in messages]

    return state, later


class Contender:
    """The instances of one program, on topics of their own."""

    def __init__(self, stack: ExitStack, bench: Bench, command: tuple[str, ...], instances: int = 1) -> None:
        self._bench, self._sent = bench, 0
        self._processes = [stack.enter_context(bench.process(*command)) for _ in range(instances)]

    def drain(self, records: list[tuple[bytes, bytes]]) -> float:
        """CPU microseconds for each record of a backlog. Each instance must get an equal share of it."""
        self._signal(signal.SIGSTOP)  # So that they find the whole backlog, and do not follow its writing.
        before = sum(process.cpu_seconds() for process in self._processes)
        self._bench.send("events", records)
        self._sent += len(records)
        self._signal(signal.SIGCONT)
        for process in self._processes:
            process.wait("stream_al_events_total", self._sent / len(self._processes))
        return 1e6 * (sum(process.cpu_seconds() for process in self._processes) - before) / len(records)

    def _signal(self, number: int) -> None:
        for process in self._processes:
            process.child.send_signal(number)


def take_turns(title: str, contenders: dict[str, Contender], records: list) -> dict[str, np.ndarray]:
    """Each one's cost in each round. They take turns, so a change in the machine's speed meets all."""
    size = len(records) // (ROUNDS + 1) // len(STREAMS) * len(STREAMS)
    time.sleep(3)  # The groups settle.
    rounds = [
        [contender.drain(records[n * size : (n + 1) * size]) for contender in contenders.values()]
        for n in range(ROUNDS + 1)
    ]
    costs = dict(zip(contenders, np.array(rounds[1:]).T, strict=True))
    for name, cost in costs.items():
        print(f"{title}, {name}: {spread(cost, '.1f')} CPU µs a record")
    for name in [name for name in costs if name.startswith("service")]:
        ratios = costs["bare loop"] / costs[name]
        print(f"{title}: the {name} does {spread(ratios, '.0%')} of the bare loop's records", flush=True)
    return costs


def spread(values: np.ndarray, style: str) -> str:
    return f"{np.median(values):{style}} ({values.min():{style}} to {values.max():{style}})"


SERVICE = "stream_al", "run", "--lead", LEAD, "--budget", "5%", "--session-timeout", "30"
BARE = ("benchmarks.bare_loop",)


def feature_rows(servers: str, *, doubled: bool = False) -> None:
    state, records = rows(20_000 * (ROUNDS + 1))
    with ExitStack() as stack:
        contenders = {
            "bare loop": Contender(stack, Bench(servers, {}), (*BARE, "--write")),
            "service": Contender(stack, Bench(servers, state), SERVICE),
        }
        if doubled:
            contenders["two instances"] = Contender(stack, Bench(servers, state), SERVICE, 2)
        costs = take_turns("rows", contenders, records)
    if doubled:
        print(f"a second instance adds {spread(costs['two instances'] / costs['service'] - 1, '+.0%')} CPU")


def machine_states(servers: str) -> None:
    state, later = line(300, stops := 400 * (ROUNDS + 1))
    records = [record for pair in zip(*map(later, STREAMS), strict=True) for record in pair]
    with ExitStack() as stack:
        contenders = {
            "bare loop": Contender(stack, Bench(servers, {}), BARE),
            "service": Contender(stack, Bench(servers, dict.fromkeys(STREAMS, state)), SERVICE),
            # Its lead never reports, so it follows the machines and has no stop to explain.
            "service without stops": Contender(stack, Bench(servers, {}), (*SERVICE, "--lead", "none")),
        }
        share = len(STREAMS) * stops / len(records)
        costs = take_turns(f"states ({share:.1%} are cases)", contenders, records)
    extra = (costs["service"] - costs["service without stops"]) / share / 1000
    print(f"states: each stop adds {spread(extra, '.1f')} CPU ms")


def latency(servers: str) -> None:
    state, records = rows(1700)

    def percentile_99(command: tuple[str, ...]) -> float:
        bench, sent, delays = Bench(servers, state), {}, []
        bench.reader.assign(
            [TopicPartition(bench.topic("predictions"), n, OFFSET_BEGINNING) for n in range(PARTITIONS)]
        )
        with bench.process(*command):
            started = time.perf_counter()
            while len(delays) < len(records) and time.perf_counter() < started + 120:
                if len(sent) < len(records) and time.perf_counter() >= started + len(sent) / 100:
                    sent[f"part-{len(sent)}"] = time.perf_counter()
                    bench.producer.produce(bench.topic("events"), *reversed(records[len(sent) - 1]))
                if (message := bench.reader.poll(0.001)) and not message.error():
                    delays.append(time.perf_counter() - sent[json.loads(message.value())["id"]])
        return 1000 * statistics.quantiles(delays[200:], n=100)[-1]  # Without the first connections.

    bare, service = percentile_99((*BARE, "--write")), percentile_99(SERVICE)
    print(f"latency, 99th percentile: {service:.0f} ms, bare loop {bare:.0f} ms")
    print(f"latency: {service / bare:.2f} times the bare loop's")


def restore(servers: str, release: Path | None, count: int) -> None:
    """From joining the group to the first commit, with the state as a running service leaves it."""
    _, later = line(1000, 3)
    lines, times = [f"line-{n}" for n in range(count)], []
    records = [record for name in lines for record in later(name)]
    for source in [HERE, release] if release else [HERE]:
        saved = json.loads(subprocess.check_output([sys.executable, "-c", SAVED_LINE], cwd=source))
        state = {name: text.encode() for name, text in saved.items()}
        bench = Bench(servers, dict.fromkeys(lines, state))
        with bench.process(*SERVICE, source=source) as process:
            bench.send("events", records)
            memory = process.wait("stream_al_events_total", len(records))["process_resident_memory_bytes"]
            process.child.terminate()  # It leaves the group, so the next need not wait for it.
            process.child.wait()
        with Bench(servers, {}).process(*SERVICE, source=source) as process:
            starting = process.cpu_seconds()
        with bench.process(*SERVICE, source=source) as process:
            seconds = process.wait("stream_al_restore_seconds", 0.001)["stream_al_restore_seconds"]
            times.append((seconds, cpu := process.cpu_seconds() - starting))
        print(f"{source}: {memory / 2**20:.0f} MiB, restored in {seconds:.1f} s ({cpu:.1f} CPU s)")
    if release:
        by_clock, by_cpu = np.divide(times[1], times[0])
        print(f"restoring {count} lines: {by_clock:.1f} times as fast as the release ({by_cpu:.1f} by CPU)")


def main() -> None:
    parts = {
        "rows": feature_rows,
        "states": machine_states,
        "instances": lambda servers: feature_rows(servers, doubled=True),
        "latency": latency,
        "restore": lambda servers: restore(servers, args.release and args.release.resolve(), args.lines),
        "check": lambda _: args.release and reading.measure(args.release),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(parts)}; by default all")
    parser.add_argument("--release", type=Path, help="a release's source, for restore and check to compare")
    parser.add_argument("--lines", type=int, default=200, help="how many lines to restore")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        cluster = Cluster(Path(folder), free_ports(1))
        cluster.start()
        try:
            for part in args.parts or parts:
                parts[part](cluster.servers)
        finally:
            cluster.kill()


if __name__ == "__main__":
    main()
