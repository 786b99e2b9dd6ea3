"""`make soak`: random faults on three brokers and two instances. SOAK_FAULTS and SOAK_SEED change the run."""

import json
import os
import random
import signal
import statistics
import time
from collections import Counter, defaultdict
from contextlib import contextmanager
from pathlib import Path

import pytest
from confluent_kafka.admin import NewPartitions

from tests.kafka.plant import Plant
from tests.tools import eventually

FAULTS, SEED = int(os.environ.get("SOAK_FAULTS", "200")), int(os.environ.get("SOAK_SEED", "0"))
STREAMS = ("oven-1", "oven-4", "oven-5")  # One in each of three slots.
APART = ("sick", "line-1")  # Streams with checks of their own.
RECOVERY_SECONDS = 240  # Only to tell a stall from a slow machine. The run prints the real times.

CONFIG = """
budget = "5%"
lead = "fill"
[streams.bulk]
budget = "0%"
warm_up = 0
[streams.sick]
budget = "0%"
warm_up = 0
"""
# Runs in each instance. A file in the folder switches a fault on.
PATCH = """
    import gc, pathlib, random, signal
    from stream_al.engine.engine import Engine
    from stream_al.errors import UnavailableError
    from stream_al.inputs import Decoder
    from stream_al.kafka import faults
    from stream_al.kafka.clients.connections import Connections, KafkaConnectionError

    on = lambda name: pathlib.Path("{folder}", name).exists()
    send, changes, read = Connections.send, Engine.changes, Decoder.read
    faults.ASIDE_SECONDS = 10

    def slow_sync(self, request, *more, **options):
        async def later():
            await self._net.sleep(random.uniform(0.15, 0.7))
            return await send(self, request, *more, **options)
        if on("cut") and random.random() < 0.1 and self._conns:
            random.choice(list(self._conns.values())).close(KafkaConnectionError("cut"))
        if "SyncGroup" in type(request).__name__:
            return self.call_soon(later)
        return send(self, request, *more, **options)

    def failing_save(engine):
        return 1 / 0 if engine.stream == "sick" and on("sick") else changes(engine)

    def needy(decoder, *arguments):
        if on("away"):
            raise UnavailableError("the registry is away")
        return read(decoder, *arguments)

    Connections.send, Engine.changes, Decoder.read = slow_sync, failing_save, needy
"""
WEIGHTS = {
    "kill_instance": 20,
    "stop_instance": 12,
    "freeze_instance": 16,
    "kill_broker": 6,
    "freeze_broker": 16,
    "freeze_all_brokers": 6,
    "kill_all_brokers": 2,
    "cut_connections": 24,
    "add_partition": 16,
    "request_quota": 14,
    "byte_quota": 10,
    "wide_state": 14,
    "big_batches": 10,
    "failing_stream": 14,
    "registry_away": 20,
}


class Soak(Plant):
    def __init__(self, cluster, folder):
        super().__init__(cluster.servers, folder)
        self.cluster, self.chance, self.sick_rows = cluster, random.Random(SEED), 0
        self.reports = self.line(150)
        self.stops, self.truth = self.truth, {}
        self._producer = self.producer(**{"request.timeout.ms": 4000, "socket.timeout.ms": 5000})
        self._counted = self._predicted = 0
        self.recoveries = defaultdict(list)
        self.most_files = self.most_threads = 0

    def begin(self):
        eventually(lambda: len(self.admin.list_topics(timeout=60).brokers) == 3)
        self.create(
            "state", 3, {"cleanup.policy": "compact", "segment.ms": "60000", "min.insync.replicas": "2"}
        )
        (self.folder / "config.toml").write_text(CONFIG)
        self.running = [self.instance().ready(), self.instance().ready()]

    def instance(self):
        return self.start_patched(PATCH.format(folder=self.folder), "--config", self.folder / "config.toml")

    def read(self, role):
        return [message for message in super().read(role) if message["stream"] not in APART]

    def flow(self, seconds):
        """Send rows for this long, without waiting for the brokers."""
        end = time.monotonic() + seconds
        while True:
            for row in self.rows(3, STREAMS):
                self._producer.produce(self.topic("events"), json.dumps(row), row["id"])
            if time.monotonic() >= end:
                return
            time.sleep(0.3)

    def caught_up(self):
        predictions = super().read("predictions")
        self._predicted += sum(p["stream"] not in APART for p in predictions[self._counted :])
        self._counted = len(predictions)
        return self._predicted >= len(self.truth)

    def suffer(self, kind):
        """Each fault is a context. The service must catch up within it, and the end repairs what is left."""
        self.send("events", self.reports[:40])
        del self.reports[:40]
        self.answer()
        self.flow(self.chance.uniform(0, 0.3))
        with contextmanager(getattr(self, kind))():
            started = time.monotonic()
            self.flow(0)
            eventually(self.caught_up, RECOVERY_SECONDS)
            self.recoveries[kind].append(time.monotonic() - started)
        for service in self.running:
            assert service.process.poll() is None, service.log_file.read_text()
            if (process := Path(f"/proc/{service.process.pid}")).exists():
                self.most_files = max(self.most_files, len(os.listdir(process / "fd")))
                self.most_threads = max(self.most_threads, len(os.listdir(process / "task")))

    def in_sync(self):
        topics = self.admin.list_topics(timeout=60).topics.values()
        return all(len(partition.isrs) == 3 for topic in topics for partition in topic.partitions.values())

    def switch(self, name, seconds):
        (self.folder / name).touch()
        self.flow(seconds)
        (self.folder / name).unlink()

    def kill_instance(self):
        self.running.pop(self.chance.randrange(2)).kill()
        self.running.append(self.instance())
        yield

    def stop_instance(self):
        service = self.running.pop(self.chance.randrange(2))
        eventually(lambda: service.get("/healthz").status_code == 200)  # It handles signals from here on.
        service.stop()
        self.running.append(self.instance())
        yield

    def freeze_instance(self):
        process = self.chance.choice(self.running).process
        process.send_signal(signal.SIGSTOP)
        self.flow(self.chance.uniform(1, 6))
        process.send_signal(signal.SIGCONT)
        yield

    def kill_broker(self):
        eventually(self.in_sync, RECOVERY_SECONDS)
        self.cluster.kill(node := self.chance.randrange(3))
        yield
        self.cluster.start(node)

    def freeze_broker(self):
        eventually(self.in_sync, RECOVERY_SECONDS)
        (process := self.cluster.nodes[self.chance.randrange(3)]).send_signal(signal.SIGSTOP)
        yield
        process.send_signal(signal.SIGCONT)

    def freeze_all_brokers(self):
        for number, seconds in ((signal.SIGSTOP, self.chance.choice([2, 5, 25])), (signal.SIGCONT, 0)):
            for process in self.cluster.nodes.values():
                process.send_signal(number)
            self.flow(seconds)
        yield

    def kill_all_brokers(self):
        self.cluster.kill()
        self.flow(5)
        self.cluster.start()
        yield

    def cut_connections(self):
        self.switch("cut", 1.5)
        yield

    def add_partition(self):
        topic = self.topic(self.chance.choice(["labels", "labels", "events"]))
        eventually(self.in_sync, RECOVERY_SECONDS)
        count = len(self.admin.list_topics(topic, timeout=60).topics[topic].partitions)
        self.admin.create_partitions([NewPartitions(topic, count + 1)])[topic].result(60)
        yield

    def request_quota(self):
        self.set_quota("request_percentage", 1)
        self.flow(1)
        yield
        self.set_quota("request_percentage", None)

    def byte_quota(self):
        name = self.chance.choice(["producer_byte_rate", "consumer_byte_rate"])
        self.flow(3)  # Or the broker would charge the megabytes of the last restore to it, for minutes.
        self.set_quota(name, 20_000)
        self.flow(1)
        yield
        self.set_quota(name, None)

    def wide_state(self):
        self.send("events", self.wide_rows(2 if self.recoveries["wide_state"] else 100, "wide"))
        yield

    def big_batches(self):
        for size in [1000] * 2 if self.recoveries["big_batches"] else [18_000] * 2:
            ids = [str(len(self.truth) + n) for n in range(size)]
            self.truth |= {("bulk", case): "wash" for case in ids}
            rows = [{"stream": "bulk", "id": case, "features": {"a": 1}} for case in ids]
            self.send("events", [json.dumps(rows, separators=(",", ":")).encode()])
        yield

    def failing_stream(self):
        (self.folder / "sick").touch()
        self.sick_rows += 1
        self.send("events", [{"stream": "sick", "id": str(self.sick_rows), "features": {"a": 1}}])
        eventually(lambda: len(self.sick_outcomes()) >= self.sick_rows, RECOVERY_SECONDS)
        (self.folder / "sick").unlink()
        yield

    def registry_away(self):
        (self.folder / "away").touch()
        eventually(
            lambda: self.flow(0.3) or any("registry" in each.get("/readyz").text for each in self.running),
            RECOVERY_SECONDS,
        )
        (self.folder / "away").unlink()
        yield

    def sick_outcomes(self):
        return [json.loads(letter.value())["id"] for letter in self.raw("dead-letters")]


@pytest.mark.soak
def test_no_fault_stalls_the_service_or_loses_or_doubles_anything(own_cluster, tmp_path, capsys):
    settings = {
        "leader.imbalance.check.interval.seconds": 20,
        "quota.window.num": 2,
        "request.timeout.ms": 5000,  # How long the brokers wait for a frozen one to end a transaction.
    }
    (cluster := own_cluster(nodes=3, settings=settings)).start()
    soak = Soak(cluster, tmp_path)
    kinds = list(Counter(WEIGHTS).elements()) * -(-FAULTS // sum(WEIGHTS.values()))
    try:
        soak.begin()
        for number, kind in enumerate(soak.chance.sample(kinds, FAULTS), 1):
            with capsys.disabled():
                print(f"\n{time.strftime('%X')} fault {number} of {FAULTS}: {kind}", end="", flush=True)
                soak.suffer(kind)
                print(f", caught up in {soak.recoveries[kind][-1]:.1f} s", end="", flush=True)
        soak.send("events", soak.reports)
        soak.assert_exactly_once(0.05, dead_letters=soak.sick_rows)
        assert soak.sick_outcomes() == [str(n + 1) for n in range(soak.sick_rows)]

        def stops():
            return [(p["stream"], p["id"]) for p in Plant.read(soak, "predictions") if p["stream"] in APART]

        eventually(lambda: len(stops()) >= len(soak.stops), RECOVERY_SECONDS)
        assert Counter(stops()) == Counter(soak.stops.keys())
        assert soak.most_files < 80
        assert soak.most_threads < 20
    finally:
        with capsys.disabled():
            for kind, seconds in sorted(soak.recoveries.items()):
                median, most = statistics.median(seconds or [0]), max(seconds, default=0)
                print(f"\n{kind}: {len(seconds)} times, median {median:.1f} s, at most {most:.1f} s", end="")
            print(f"\n{len(soak.truth)} rows, {len(soak.answered)} labels", end="; ")
            print(f"at most {soak.most_files} open files and {soak.most_threads} threads")
        soak.close()
