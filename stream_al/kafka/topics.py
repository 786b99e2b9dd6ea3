"""The topics: their names, and creating those that are missing."""

import logging
import time
from contextlib import suppress
from typing import NamedTuple

from kafka import KafkaAdminClient
from kafka.admin import ConfigResource
from kafka.errors import KafkaTimeoutError, TopicAlreadyExistsError

from stream_al.config import KafkaSettings
from stream_al.errors import StreamALError
from stream_al.kafka.clients import LARGEST_RECORD, bounded

log = logging.getLogger(__name__)

DEFAULT_PARTITIONS = 6
DAY_MS = 86_400_000

_MONTH = {"retention.ms": str(30 * DAY_MS)}
_COMPACT = {"cleanup.policy": "compact", "segment.bytes": "100000000"}
_LARGE = {"max.message.bytes": str(LARGEST_RECORD)}
CONFIGS = {
    "events": _MONTH,
    "predictions": _MONTH,
    "label_requests": _MONTH | _LARGE,
    "labels": {"retention.ms": "-1"},
    "verdicts": _COMPACT,
    "status": _COMPACT | {"segment.ms": str(DAY_MS // 24)},
    "dead_letters": _MONTH | _LARGE,
    "state": _COMPACT | _LARGE | {"segment.ms": str(DAY_MS // 24)},
    "routed": _MONTH | _LARGE,
}


class Topics(NamedTuple):
    events: str
    predictions: str
    label_requests: str
    labels: str
    verdicts: str
    status: str
    dead_letters: str
    state: str
    routed: str

    @property
    def written(self) -> list[str]:
        """Those that the service writes to."""
        return [topic for topic in self if topic not in (self.events, self.labels)]

    @classmethod
    def of(cls, settings: KafkaSettings) -> "Topics":
        topics = cls(
            *(
                getattr(settings, f"{role}_topic") or f"{settings.topic_prefix}.{role.replace('_', '-')}"
                for role in cls._fields
            )
        )
        if len(set(topics)) < len(topics):
            raise StreamALError("two of the topics have been given the same name")
        return topics


def partition_counts(admin: KafkaAdminClient) -> dict[str, int]:
    """The number of partitions of every topic that exists."""
    return {topic["name"]: len(topic["partitions"]) for topic in bounded(admin.describe_topics)}


def create_topics(admin: KafkaAdminClient, settings: KafkaSettings) -> dict[str, int]:
    """Create our topics where they are missing. Returns every topic's number of partitions."""
    topics, counts = Topics.of(settings), partition_counts(admin)
    layout = {
        "num_partitions": counts.get(topics.state)
        or settings.partitions
        or counts.get(topics.events, DEFAULT_PARTITIONS),
        "replication_factor": settings.replication_factor
        or min(3, len(bounded(admin.describe_cluster)["brokers"])),
    }
    # With three copies, a write that only one of them has must not count as written.
    safety = {"min.insync.replicas": "2"} if layout["replication_factor"] >= 3 else {}

    def create() -> None:
        for role, name in topics._asdict().items():
            if name not in counts:
                with suppress(TopicAlreadyExistsError):  # Another instance was quicker.
                    admin.create_topics({name: layout | {"configs": CONFIGS[role] | safety}})
                    log.info("created a topic", extra={"topic": name, **layout})
        admin.wait_for_topics(topics)

    if counts.keys() >= set(topics):
        return counts
    bounded(create)
    for _ in range(50):  # Another broker may hear of the new topics a little later.
        if (counts := partition_counts(admin)).keys() >= set(topics):
            return counts
        time.sleep(0.1)
    raise KafkaTimeoutError("the topics that were created have not appeared")


def check_state_topic(admin: KafkaAdminClient, topic: str) -> None:
    if (policy := _config(admin, topic, "cleanup.policy") or "compact") != "compact":
        raise StreamALError(
            f"the topic {topic} would lose labels with cleanup.policy={policy}: set it to compact"
        )


def largest_record(admin: KafkaAdminClient, topic: str) -> int:
    return min(int(_config(admin, topic, "max.message.bytes") or 1_000_000), LARGEST_RECORD)


def _config(admin: KafkaAdminClient, topic: str, name: str) -> str | None:
    """A topic's setting, or None if the brokers do not return it."""
    resource = ConfigResource("topic", topic, [name])
    configs = bounded(lambda: admin.describe_configs([resource], config_filter="all"))["topic"][topic]
    return str(configs[name]["value"]) if name in configs else None
