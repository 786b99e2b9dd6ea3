"""Questions about the cluster, and creating topics."""

from collections.abc import Iterable, Mapping
from typing import Any

from kafka import KafkaAdminClient, TopicPartition
from kafka.admin import ConfigResource, OffsetSpec
from kafka.errors import (
    InvalidConfigurationError,
    InvalidRequestError,
    NoError,
    PolicyViolationError,
    RetriableError,
    TopicAlreadyExistsError,
    UnknownBrokerIdError,
    UnknownMemberIdError,
    for_code,
)
from kafka.structs import OffsetAndMetadata

from stream_al.kafka.clients.errors import KafkaError
from stream_al.kafka.clients.network import Client
from stream_al.kafka.envelopes import PartitionKey

RETRY_SECONDS = 0.2


class RefusedSettingError(KafkaError):  # type: ignore[misc]
    """The brokers do not allow a topic with these settings."""


class Admin(Client):
    def __init__(self, options: Mapping[str, Any], seconds: float) -> None:
        super().__init__(KafkaAdminClient, options)
        self._seconds = seconds

    def partition_counts(self, topics: list[str] | None = None) -> dict[str, int]:
        """Of these topics, or of all. One that does not exist, or that we may not see, is left out."""
        found = self._ask(self._client._get_cluster_metadata, topics)["topics"]
        return {topic["name"]: len(topic["partitions"]) for topic in found if topic["partitions"]}

    def topic_ids(self, topics: list[str]) -> dict[str, str | None]:
        """A topic that is deleted and made again gets a new id. Brokers older than 2.8 give none."""
        found = self._ask(self._client._get_cluster_metadata, topics)["topics"]
        return {topic["name"]: str(topic["topic_id"]) if topic.get("topic_id") else None for topic in found}

    def broker_count(self) -> int:
        """Library fault: `describe_cluster` raises KeyError on the answer of a broker older than 3.7."""
        return len(self._ask(self._client._get_cluster_metadata, [])["brokers"])

    def topic_settings(self, topics: Iterable[str]) -> dict[str, dict[str, str]]:
        """Each topic's settings, as far as the brokers show them to us."""
        resources = [ConfigResource("topic", topic) for topic in topics]
        found = self._ask(self._client._async_describe_configs, resources, False, "all")["topic"]
        return {
            topic: {name: setting["value"] for name, setting in settings.items()}
            for topic, settings in found.items()
        }

    def log_ends(self, partitions: Iterable[PartitionKey]) -> dict[PartitionKey, int]:
        """The high watermarks: unlike a consumer's end offsets, they do not stop at an open transaction."""
        wanted = {TopicPartition(*partition): OffsetSpec.LATEST for partition in partitions}
        found = self._ask(self._client._async_list_partition_offsets, wanted)
        return {partition: end.offset for partition, end in found.items()}

    def group_offsets(
        self, group: str, partitions: list[PartitionKey] | None
    ) -> dict[PartitionKey, tuple[int, str]]:
        """The committed offsets of these partitions or of all, each with the note beside it."""
        found = self._ask(self._client._async_list_group_offsets, {group: partitions})[group]
        return {place: (at.offset, at.metadata or "") for place, at in found.items() if at.offset >= 0}

    def set_group_offsets(self, group: str, offsets: Mapping[PartitionKey, int]) -> bool:
        """Returns False if the group has members, which the brokers do not allow."""
        wanted = {TopicPartition(*place): OffsetAndMetadata(at, "", -1) for place, at in offsets.items()}

        async def alter() -> bool:
            errors = {*(await self._client._async_alter_group_offsets(group, wanted)).values()} - {NoError}
            for error in errors - {UnknownMemberIdError}:
                raise error(group)
            return not errors

        return bool(self._ask(alter))

    def create_topic(
        self,
        name: str,
        partitions: int,
        replicas: int,
        settings: Mapping[str, str],
        *,
        only_check: bool = False,
    ) -> bool:
        """Returns False if it exists already."""
        topic = {"num_partitions": partitions, "replication_factor": replicas, "configs": settings}
        (answer,) = self._client.create_topics({name: topic}, validate_only=only_check, raise_errors=False)[
            "topics"
        ]
        kind, detail = for_code(answer["error_code"]), f"cannot create {name}: {answer['error_message']}"
        if kind in (InvalidConfigurationError, InvalidRequestError, PolicyViolationError):
            raise RefusedSettingError(detail)
        if answer["error_code"] and kind is not TopicAlreadyExistsError:
            raise kind(detail)
        return not answer["error_code"]

    def _ask(self, question: Any, *arguments: Any) -> Any:
        """Library fault: an admin gives up at the first error that would pass, as when a leader moves."""
        connections = self._network.connections

        async def ask() -> Any:
            while not connections.closed:
                try:
                    return await question(*arguments)
                except (RetriableError, UnknownBrokerIdError):
                    # Library fault: it would ask a group's former coordinator for ever.
                    connections.cluster._coordinators.clear()
                    connections.cluster.request_update()
                    await self._network.loop.sleep(RETRY_SECONDS)
            return None

        return self._network.call(ask, seconds=self._seconds)
