"""The topics: their names, and creating those that are missing."""

import logging
import time
from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

from stream_al.config import KafkaSettings
from stream_al.errors import StreamALError
from stream_al.kafka.clients import LARGEST_RECORD, Admin, NoAnswerError, RefusedSettingError

log = logging.getLogger(__name__)

DEFAULT_PARTITIONS = 6
DAY_MS = 86_400_000

_MONTH = {"cleanup.policy": "delete", "retention.ms": str(30 * DAY_MS)}
_COMPACT = {"cleanup.policy": "compact", "segment.bytes": "100000000"}
_LARGE = {"max.message.bytes": str(LARGEST_RECORD)}
CONFIGS = {
    "events": _MONTH,
    "predictions": _MONTH,
    "label_requests": _MONTH | _LARGE,
    "labels": {"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1"},
    "verdicts": _COMPACT,
    "status": _COMPACT | {"segment.ms": str(DAY_MS // 24)},
    "dead_letters": _MONTH | _LARGE,
    "state": _COMPACT | _LARGE | {"segment.ms": str(DAY_MS // 24)},
    "routed": _MONTH | _LARGE,
}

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


def create_topics(admin: Admin, settings: KafkaSettings, sizes: Mapping[str, int] = {}) -> dict[str, int]:
    """Create our topics where they are missing. Returns every topic's number of partitions.

    `sizes` has the partitions for each role, in place of the settings.
    """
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
            _create(admin, name, sizes.get(role, partitions), replicas, CONFIGS[role] | safety)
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
        # Managed services forbid some settings, and need not say which. So each is tried by itself.
        allowed = {key: value for key, value in wanted.items() if value == "compact"}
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


def check_topics(admin: Admin, settings: KafkaSettings) -> dict[str, int]:
    """Refuse topics that would delete what we need. Returns the largest record that we may write to each."""
    topics = Topics.of(settings)
    found = admin.topic_settings(topics)
    if unseen := [name for name in topics if not {"cleanup.policy", "retention.ms"} <= found[name].keys()]:
        _log_unseen(", ".join(unseen))
    changes = {name: _needed_change(role, found[name]) for role, name in topics._asdict().items()}
    if mends := {name: change for name, change in changes.items() if change}:
        commands = (
            tool_command("configs", settings, f"--alter --topic {name} --add-config {change}")
            for name, change in mends.items()
        )
        problem = f"Kafka would delete labels or stops from {', '.join(mends)}. Fix that, and start again:"
        raise StreamALError("\n".join([problem, *commands]))
    return {
        topic: min(int(found[topic].get("max.message.bytes") or USUAL_RECORD_BYTES), LARGEST_RECORD)
        for topic in topics.written
    }


@cache  # Once, though the topics are checked again and again.
def _log_unseen(names: str) -> None:
    log.warning(
        "cannot check that Kafka keeps all labels and stops: the brokers hide the settings of %s. Grant "
        "DescribeConfigs, or compare their retention and cleanup.policy with the manual",
        names,
    )


def tool_command(tool: str, settings: KafkaSettings, arguments: str) -> str:
    """A line of a message, to be pasted into a shell."""
    return f"  kafka-{tool}.sh --bootstrap-server {','.join(settings.bootstrap_servers)} {arguments}"


def _needed_change(role: str, found: Mapping[str, str]) -> str | None:
    """The settings that a topic lacks. Those that the brokers do not show us count as right."""
    if (policy := found.get("cleanup.policy")) is None:
        return None
    limited = "delete" in policy and any(
        int(found.get(name) or -1) >= 0 for name in ("retention.ms", "retention.bytes")
    )
    if CONFIGS[role].get("cleanup.policy") == "compact":
        # Every restore reads all of the state topic, so it must not merely keep everything.
        return "cleanup.policy=compact" if limited or (role == "state" and policy != "compact") else None
    # The others are keyed by stream, so compaction would leave one record of each stream.
    if role == "labels" and (limited or "compact" in policy):
        return "cleanup.policy=delete,retention.ms=-1,retention.bytes=-1"
    return "cleanup.policy=delete" if role in ("label_requests", "routed") and "compact" in policy else None
