"""The world around the service: a plant's producers and an operator, on another Kafka client (librdkafka)."""

import json
import math
import os
import random
import signal
import subprocess
import textwrap
import time
import uuid
from collections import Counter, defaultdict
from datetime import UTC, datetime
from pathlib import Path

import httpx
from confluent_kafka import OFFSET_BEGINNING, Consumer, Producer, TopicPartition
from confluent_kafka.admin import (
    AdminClient,
    NewTopic,
    ScramCredentialInfo,
    ScramMechanism,
    UserScramCredentialUpsertion,
)
from kafka.protocol.admin import AlterClientQuotasRequest
from prometheus_client.parser import text_string_to_metric_families

from scripts.broker import free_ports
from stream_al.config import KafkaSettings, StreamSettings
from stream_al.engine.storage.state_file import read_state
from stream_al.engines import Streams
from stream_al.inputs.events.shapes import STOP_ID
from stream_al.kafka.clients import Clients
from stream_al.lines.model import as_line
from stream_al.messages import stop_id
from stream_al.offline.simulation import LineSettings
from stream_al.offline.simulation.playback import as_sent, record
from tests.samples import blobs
from tests.tools import STREAM_AL, eventually, stream_al

OUTPUTS = ("predictions", "label-requests", "verdicts", "status", "dead-letters")
HTTP = httpx.Client(trust_env=False, timeout=30, headers={"Connection": "close"})
QUIET = {"log_level": 0, "reconnect.backoff.max.ms": 500, "topic.metadata.refresh.interval.ms": 2000}


def is_stop(message):
    return bool(STOP_ID.search(message["id"]))


class Service:
    """One `stream-al run` process, or a console."""

    def __init__(self, flags, folder, environment, command="run"):
        (self.port,) = free_ports(1)
        self.log_file = folder / f"service-{self.port}.log"
        with self.log_file.open("w") as log:
            command = [*STREAM_AL, command, "--port", str(self.port), *map(str, flags)]
            self.process = subprocess.Popen(command, stderr=log, env=os.environ | environment)

    def get(self, path):
        assert self.process.poll() is None, self.log_file.read_text()
        try:
            return HTTP.get(f"http://127.0.0.1:{self.port}{path}")
        except httpx.TransportError:
            return httpx.Response(599)

    def ready(self):
        eventually(lambda: self.get("/readyz").status_code == 200, 120)
        return self

    def metric(self, name, **labels):
        families = text_string_to_metric_families(self.get("/metrics").text)
        samples = [sample for family in families for sample in family.samples]
        return sum(
            s.value for s in samples if s.name == f"stream_al_{name}" and labels.items() <= s.labels.items()
        )

    @property
    def log(self):
        return [json.loads(line) for line in self.log_file.read_text().splitlines()]

    @property
    def slots(self):
        return next((entry["slots"] for entry in reversed(self.log) if entry["message"] == "ready"), None)

    def stop(self):
        self.process.send_signal(signal.SIGTERM)
        assert self.process.wait(60) == 0, self.log_file.read_text()

    def kill(self):
        self.process.kill()
        self.process.wait()


class Plant:
    def __init__(self, servers, folder):
        self.servers, self.folder, self.prefix = servers, folder, f"t{uuid.uuid4().hex[:8]}"
        self.flags = ["--bootstrap-servers", servers, "--topic-prefix", self.prefix]
        self.truth = {}  # By stream and case.
        self.answered = set()
        self.services = []
        self.admin = AdminClient({"bootstrap.servers": servers, **QUIET})
        self._producer = self.producer()
        self._reader = None
        self._seen = defaultdict(list)

    def close(self):
        for service in self.services:
            service.kill()
            print(service.log_file.read_text()[-6000:])
        if self._reader:
            self._reader.close()

    def start(self, *flags, **environment):
        flags = [*self.flags, "--session-timeout", "4", "--partitions", "3", *flags]
        self.services.append(Service(flags, self.folder, environment))
        return self.services[-1]

    def start_console(self, *flags):
        self.services.append(Service([*self.flags, "--partitions", 3, *flags], self.folder, {}, "console"))
        return self.services[-1]

    def start_patched(self, code, *flags):
        """Start a service that runs this code first, to give it a fault."""
        if not (patch := self.folder / "sitecustomize.py").exists():  # Another instance may be reading it.
            patch.write_text(textwrap.dedent(code))
        return self.start(*flags, PYTHONPATH=f"{self.folder}{os.pathsep}{Path(__file__).parents[2]}")

    def state(self, *arguments, status=0):
        return stream_al("state", *arguments, *self.flags, status=status)

    def topic(self, role):
        return f"{self.prefix}.{role}"

    def create(self, role, partitions, config=None, prefix=""):
        config = config or ({"retention.ms": "-1"} if role == "labels" else {})
        topic = NewTopic(prefix + self.topic(role), partitions, config=config)
        self.admin.create_topics([topic])[topic.topic].result(60)

    def wipe(self, *roles):
        """Delete these topics, or all that begin with the prefix."""

        def left():
            names = self.admin.list_topics(timeout=60).topics
            return [
                n
                for n in names
                if n.startswith(f"{self.prefix}.") and (not roles or n.split(".")[1] in roles)
            ]

        self._producer = self.producer()  # The former one would have the brokers create its topics again.
        for deleted in self.admin.delete_topics(left()).values():
            deleted.result(60)
        eventually(lambda: not left())
        self.read_again()

    def read_again(self):
        if self._reader:
            self._reader.close()
        self._reader, self._seen = None, defaultdict(list)

    def set_quota(self, name, value, client="stream-al"):
        """None lifts it. librdkafka cannot set quotas."""
        entity, change = [("client-id", client)], [(name, value or 0, value is None)]
        with Clients(KafkaSettings(bootstrap_servers=self.servers)) as clients:
            network = clients.admin()._network
            request = AlterClientQuotasRequest(entries=[(entity, change)], validate_only=False)
            assert network.call(network.connections.send, request).entries[0].error_code == 0

    def add_scram_user(self, name, password):
        credential = ScramCredentialInfo(ScramMechanism.SCRAM_SHA_512, 4096)
        change = UserScramCredentialUpsertion(name, credential, password.encode())
        self.admin.alter_user_scram_credentials([change])[name].result(60)

    def producer(self, **options):
        """Keys are placed as Java places them, unless the test says otherwise."""
        settings = {
            "partitioner": "murmur2_random",
            "enable.idempotence": True,
            "message.max.bytes": 9_000_000,
        }
        return Producer({"bootstrap.servers": self.servers, **QUIET, **settings, **options})

    def send(self, role, messages, key="stream", producer=None, prefix="", **place):
        producer = self._producer if producer is None else producer
        failures = []
        for message in messages:
            is_json = isinstance(message, dict)
            producer.produce(
                prefix + self.topic(role),
                json.dumps(message) if is_json else message,
                message.get(key) if is_json else None,
                on_delivery=lambda error, _: error and failures.append(error),
                **place,
            )
        assert producer.flush(120) == 0
        assert not failures

    def rows(self, count, streams=("oven",)):
        """Further rows for each stream, in turn."""
        events = []
        for features, label in blobs(count, seed=len(self.truth)):
            stream, case = streams[len(events) % len(streams)], f"part-{len(self.truth)}"
            self.truth[stream, case] = label
            events.append({"stream": stream, "id": case, "features": features})
        return events

    def wide_rows(self, count, stream):
        """Rows whose column names alone are over a megabyte when saved."""
        chance = random.Random(0)

        def text():
            return "".join(chr(chance.randrange(0x4E00, 0x9FA5)) for _ in range(30))

        names = [text() for _ in range(39)]
        return [row | {"features": {name: text() for name in names}} for row in self.rows(count, [stream])]

    def line(self, stops, stream="line-1", seed=0, **settings):
        events = []
        for event, cause in record(
            LineSettings(stream=stream, **settings), seed, datetime(2026, 3, 2, tzinfo=UTC), stops
        ):
            events.append(as_sent(event))
            if cause:
                self.truth[stream, stop_id(stream, event.machine, event.timestamp)] = cause
        return events

    def raw(self, role):
        """Every committed record of an output topic so far."""
        if self._reader is None:
            topics = self.admin.list_topics(timeout=60).topics
            settings = {
                "isolation.level": "read_committed",
                "enable.auto.commit": False,
                "fetch.wait.max.ms": 50,
            }
            self._reader = Consumer(
                {"bootstrap.servers": self.servers, "group.id": "test", **QUIET, **settings}
            )
            names = map(self.topic, OUTPUTS)
            self._reader.assign(
                [TopicPartition(t, p, OFFSET_BEGINNING) for t in names for p in topics[t].partitions]
            )
        for message in self._reader.consume(100_000, 0.01):
            if not message.error():
                self._seen[message.topic()].append(message)
                if message.topic() != self.topic("dead-letters"):
                    self._seen[message.topic(), "json"].append(json.loads(message.value()))
        return self._seen[self.topic(role)]

    def count(self, role, key=None):
        """How many records a topic holds now, committed or not, with this key or any."""
        settings = {"group.id": "test", "enable.partition.eof": True, "isolation.level": "read_uncommitted"}
        reader, topic = Consumer({"bootstrap.servers": self.servers, **QUIET, **settings}), self.topic(role)
        left, count = set(self.admin.list_topics(topic, timeout=60).topics[topic].partitions), 0
        reader.assign([TopicPartition(topic, partition, OFFSET_BEGINNING) for partition in left])
        while left:
            message = reader.poll(60)
            if message.error():
                left.discard(message.partition())
            else:
                count += key in (None, message.key())
        reader.close()
        return count

    def read(self, role):
        self.raw(role)
        return self._seen[self.topic(role), "json"]

    def wait_for(self, role, count):
        eventually(lambda: len(self.raw(role)) >= count, 120)
        return self.read(role)

    def dead_letters(self, count):
        self.wait_for("dead-letters", count)
        letters = self.raw("dead-letters")
        return [{name: text.decode() for name, text in m.headers()} | {"value": m.value()} for m in letters]

    def status(self, stream):
        return next((status for status in reversed(self.read("status")) if status["stream"] == stream), {})

    def answer(self, **how):
        """Play the operator for the requests that have come."""
        asked = [(request["stream"], request["id"]) for request in self.read("label-requests")]
        fresh = [case for case in asked if case not in self.answered]
        self.answered.update(fresh)
        self.send("labels", [{"stream": s, "id": i, "label": self.truth[s, i]} for s, i in fresh], **how)

    def work(self, seconds, streams, rows=10):
        """Keep events and answers flowing for a while."""
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            self.send("events", self.rows(rows, streams), key="id")
            self.answer()
            time.sleep(0.05)

    def settle(self, **how):
        """Answer until every case is predicted and every answer has come back as a verdict."""

        def settled():
            self.answer(**how)
            predictions = list(self.read("predictions"))  # A copy: the next read adds to the original.
            asked = sum(p["asked"] for p in predictions if not is_stop(p))
            for line, stops in Counter(p["stream"] for p in predictions if is_stop(p)).items():
                status = self.status(line)  # A stop's question can come after its prediction.
                asked += status["requests"] if status.get("cases") == stops else math.inf
            human = len({(v["stream"], v["id"]) for v in self.read("verdicts") if v["source"] == "human"})
            return len(predictions) >= len(self.truth) and min(human, len(self.answered)) >= asked

        eventually(settled, 240)

    def assert_exactly_once(self, share, dead_letters=0, **how):
        self.settle(**how)

        def cases(role, **match):
            return Counter((m["stream"], m["id"]) for m in self.read(role) if match.items() <= m.items())

        assert cases("predictions") == Counter(self.truth.keys())
        assert cases("label-requests") == Counter(self.answered)
        # An answer's verdict comes again when the trust in it changes, but never the same twice in a row.
        latest = {}
        for verdict in (each for each in self.read("verdicts") if each["source"] == "human"):
            key = verdict["stream"], verdict["id"]
            assert verdict != latest.get(key)
            latest[key] = verdict
        assert latest.keys() == set(self.answered)
        assert len(self.raw("dead-letters")) == dead_letters
        seen, asked = Counter(), Counter()
        for prediction in self.read("predictions"):
            stream = prediction["stream"]
            seen[stream] += 1
            is_asked = (stream, prediction["id"]) in self.answered
            assert prediction["asked"] == is_asked or (is_asked and is_stop(prediction))
            asked[stream] += is_asked
            assert asked[stream] <= 10 + share * seen[stream]
        for stream in seen:
            engine = self.engine(stream)
            predictor = engine.model.predictor
            numbers = (
                {lesson.stop for lesson in predictor.training.lessons}
                if as_line(engine.model)
                else [example.number for example in predictor.learner.examples]
            )
            learned = [predictor.store.kept[number].id for number in numbers]
            assert sorted(learned) == sorted(case for name, case in self.answered if name == stream)
            assert (engine.cases, engine._state.requester.requests) == (seen[stream], asked[stream])

    def engine(self, stream):
        """The stream's engine as the state topic has it."""
        self.state("export", stream, self.folder / "export.jsonl")
        streams = Streams(lambda _: StreamSettings())
        streams.restore(stream, read_state(self.folder / "export.jsonl")[stream])
        return streams.engines[stream]
