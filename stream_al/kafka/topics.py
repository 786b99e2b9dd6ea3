"""The topics: their names, and creating those that are missing."""

import logging
import time
from collections.abc import Mapping
from typing import NamedTuple

from stream_al.config import KafkaSettings
from stream_al.errors import StreamALError
from stream_al.kafka.clients import LARGEST_RECORD, Admin, NoAnswerError, RefusedSettingError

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

# Managed services forbid some settings. We can do without these.
OPTIONAL = ("segment.ms", "segment.bytes", "min.insync.replicas", "max.message.bytes", "retention.ms")
USUAL_RECORD_BYTES = 1_000_000  # Assumed where the brokers do not say.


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


def create_topics(admin: Admin, settings: KafkaSettings) -> dict[str, int]:
    """Create our topics where they are missing. Returns every topic's number of partitions."""
    topics, counts = Topics.of(settings), admin.partition_counts()
    if counts.keys() >= set(topics):
        return counts
    partitions = (
        counts.get(topics.state) or settings.partitions or counts.get(topics.events, DEFAULT_PARTITIONS)
    )
    replicas = settings.replication_factor or min(3, admin.broker_count())
    # With three copies, a write that only one of them has must not count as written.
    safety = {"min.insync.replicas": "2"} if replicas >= 3 else {}
    for role, name in topics._asdict().items():
        if name not in counts:
            _create(admin, name, partitions, replicas, CONFIGS[role] | safety)
    for _ in range(100):  # Another broker may hear of the new topics a little later.
        if (counts := admin.partition_counts()).keys() >= set(topics):
            return counts
        time.sleep(0.1)
    raise NoAnswerError("the topics that were created have not appeared")


def _create(admin: Admin, name: str, partitions: int, replicas: int, wanted: Mapping[str, str]) -> None:
    def refusal(settings: Mapping[str, str]) -> RefusedSettingError | None:
        try:
            admin.create_topic(name, partitions, replicas, settings, only_check=True)
        except RefusedSettingError as error:
            return error
        return None

    allowed = dict(wanted)
    if refusal(wanted):
        # A refusal need not name its cause, so each optional setting is tried by itself.
        allowed = {key: value for key, value in wanted.items() if key not in OPTIONAL}
        if error := refusal(allowed):
            raise error
        for key in sorted(wanted.keys() - allowed.keys()):
            if not refusal(allowed | {key: wanted[key]}):
                allowed[key] = wanted[key]
    if admin.create_topic(name, partitions, replicas, allowed):  # Else another instance was quicker.
        layout = {"topic": name, "num_partitions": partitions, "replication_factor": replicas}
        log.info("created a topic", extra=layout)
        if refused := {key: value for key, value in wanted.items() if key not in allowed}:
            log.warning(
                "the brokers refused settings, so their own apply", extra={"topic": name, "refused": refused}
            )


def check_topics(admin: Admin, topics: Topics) -> dict[str, int]:
    """Refuse a state topic that would lose labels. Returns the largest record that we may write to each."""
    settings = admin.topic_settings(topics.written)
    if (policy := settings[topics.state].get("cleanup.policy", "compact")) != "compact":
        raise StreamALError(
            f"the topic {topics.state} would lose labels with cleanup.policy={policy}: set it to compact"
        )
    return {
        topic: min(int(its.get("max.message.bytes") or USUAL_RECORD_BYTES), LARGEST_RECORD)
        for topic, its in settings.items()
    }
