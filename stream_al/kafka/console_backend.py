"""The console's side of Kafka: it follows the topics outside any group, and writes labels."""

import logging
import time
from collections.abc import Callable, Iterator

from stream_al.config import KafkaSettings
from stream_al.engine.precedence import RecordPosition
from stream_al.errors import StreamALError
from stream_al.health import Health
from stream_al.inputs import Decoder
from stream_al.kafka.clients import Admin, Clients, KafkaError, Producer, explain
from stream_al.kafka.history_reader import HistoryReader, stamped
from stream_al.kafka.layout import check_history
from stream_al.kafka.topics import Topics, create_topics
from stream_al.messages import Label, Rename, to_json
from stream_al.report.history import Feed, HistoryError, HistorySettings

log = logging.getLogger(__name__)

CHECK_SECONDS = 2  # A poll does not report a lost broker, so we check this often.
PAUSE_SECONDS = 1
WRITE_SECONDS = 8
TIMELINE_SECONDS = 2  # The start waits this long for the timelines. The rest come while the console serves.
TIDY_SECONDS = 600
GAP_SECONDS = 10  # Missing stops come back while a restored service catches up, so we count again this often.


class KafkaBackend:
    """`follow` keeps the connection; `send` may be called from other threads."""

    def __init__(
        self, settings: KafkaSettings, history: HistorySettings, decoder: Decoder, feed: Feed, health: Health
    ) -> None:
        self._settings, self._decoder, self._feed, self._health = settings, decoder, feed, health
        self._topics, self._keep_timelines = Topics.of(settings), history.keep_timelines
        self._producer: Producer | None = None

    def follow(self, stopping: Callable[[], bool]) -> None:
        """Read until told to stop. Wait for the brokers whenever they are unreachable."""
        while not stopping():
            with Clients(self._settings) as clients:
                try:
                    for _ in self._read(clients):
                        self._health.beat()
                        if stopping():
                            return
                except HistoryError as error:
                    self._wait(str(error), "fault")
                except KafkaError as error:
                    self._wait(f"waiting for Kafka: {explain(error)}", "kafka")
                finally:
                    self._producer = None
            time.sleep(PAUSE_SECONDS)

    def send(self, *labels: Label | Rename) -> None:
        """Returns once the brokers have acknowledged them all."""
        if (producer := self._producer) is None:
            raise StreamALError(self._health.waiting_for or "not connected to Kafka", "kafka")
        try:
            receipts = producer.send(
                (self._topics.labels, each.stream.encode(), to_json(each)) for each in labels
            )
        except KafkaError as error:
            raise StreamALError(f"Kafka did not confirm the label: {explain(error)}", "kafka") from error

        def show() -> None:
            for label, (partition, offset, timestamp) in zip(labels, receipts, strict=True):
                if isinstance(label, Label):
                    self._feed.take_label(stamped(label, timestamp), RecordPosition(partition, offset))

        self._feed.apply(show)

    def _read(self, clients: Clients) -> Iterator[None]:
        """Yields after each step. Ends if a topic is made again, or gets more partitions."""
        topics, admin = self._topics, clients.admin(WRITE_SECONDS)
        # Verdicts come first: they tell which streams and requests are worth keeping.
        stages = [topics.verdicts, topics.status], [topics.label_requests, topics.labels, topics.dead_letters]
        names = [name for stage in stages for name in stage] + [topics.predictions]
        state = self._state_now(admin)
        check_history(clients, admin)
        counts = admin.partition_counts()
        if not counts.keys() >= set(names):
            counts = create_topics(admin, self._settings)
        counts = {name: counts[name] for name in names}
        identities = admin.topic_ids(names)
        reader = HistoryReader(topics, self._decoder, self._feed, clients.consumer())
        reader.start(admin, counts)
        self._producer = clients.producer(WRITE_SECONDS)
        for number, stage in enumerate(stages):
            for share in reader.catch_up(stage):
                done = 0.8 + 0.2 * share if number else 0.8 * share
                self._health.wait(f"reading the topics: {done:.0%}", "reading", percent=round(100 * done))
                yield
        limit = time.monotonic() + TIMELINE_SECONDS
        for _ in reader.catch_up([topics.predictions]):
            if time.monotonic() > limit:
                break
        reader.check_stops(admin)
        self._feed.recall()
        self._health.waiting_for = None
        log.info("ready")
        tidy = counted = time.monotonic()
        while admin.partition_counts(names) == counts and admin.topic_ids(names) == identities:
            if (now := self._state_now(admin)) != state:
                state = now
                check_history(clients, admin)
            if time.monotonic() >= tidy:
                tidy = time.monotonic() + TIDY_SECONDS
                self._feed.drop_evidence(time.time() - self._keep_timelines)
            if time.monotonic() >= counted + (GAP_SECONDS if reader.gaps else TIDY_SECONDS):
                counted = time.monotonic()
                reader.check_stops(admin)
            check = time.monotonic() + CHECK_SECONDS
            while time.monotonic() < check:
                reader.poll(0.1)
                yield

    def _state_now(self, admin: Admin) -> object:
        """It changes if the state topic is deleted, or a restore into it begins."""
        if not admin.partition_counts([name := self._topics.state]):
            return None
        return admin.topic_ids([name]), any(admin.log_ends([(name, 0)]).values())

    def _wait(self, cause: str, code: str) -> None:
        self._health.beat()
        self._health.wait(cause, code)
        log.warning("%s", cause)
