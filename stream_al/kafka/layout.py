"""The state topic's first record, by which every start knows whether the plant's topics are still whole.

It has the number of slots, and the ids of the other topics that hold history. A topic that is deleted and
made again has another id.
"""

import logging
from collections.abc import Iterable
from contextlib import closing

from stream_al.engine.storage.records import StateError, decode, encode
from stream_al.kafka.clients import Admin, Clients, KafkaError, NoAnswerError, explain, may_pass
from stream_al.kafka.envelopes import PartitionKey
from stream_al.kafka.group import group_name
from stream_al.kafka.state_records import state_key
from stream_al.kafka.state_topic import LAYOUT, RESTORING, SLOT
from stream_al.kafka.topics import Topics, create_topics

log = logging.getLogger(__name__)

LASTING = "verdicts", "labels"  # With the state, these hold what cannot be made again.


class Layout:
    """What the brokers say now. Raises StateError while a restore has not finished."""

    def __init__(self, clients: Clients, admin: Admin) -> None:
        self._clients, self._admin, self._topics = clients, admin, Topics.of(clients.settings)
        self.slots: int | None = None
        self._known: dict[str, str | None] = {}  # The stored ids, by role.
        # Another instance's first start may have made the topics while we looked, so a loss is seen twice.
        self.lost = self._find_lost() and self._find_lost()

    @property
    def loss(self) -> str:
        return (
            f"this plant has run before, but {' and '.join(self.lost)} {'were' if self.lost[1:] else 'was'} "
            "deleted since, wholly or in part (or this user may not see it). Bring it back with `stream-al "
            "state restore FILE`. To go on without what it held, run `stream-al state accept-loss` once"
        )

    def check(self) -> "Layout":
        if self.lost:
            raise StateError(self.loss)
        return self

    def stored_slots(self) -> int:
        if self.slots is None:
            self.check()
            raise StateError(f"no service has run on {self._topics.state} yet: start `stream-al run` first")
        return self.slots

    def establish(self) -> int:
        """Store the layout as it is now, and return the number of slots. The topics must exist."""
        state, routed = self._topics.state, self._topics.routed
        fewest = min(self._counts.get(name, 0) for name in (state, routed))
        if not fewest:
            raise NoAnswerError("the topics that were created have not appeared")
        if fewest < (slots := self.slots or fewest):
            raise StateError(f"{state} and {routed} need {slots} partitions each")
        if self._known != self._ids:
            self._store(LAYOUT, self.record(slots))
        return slots

    def log_deletions(self) -> None:
        """A retention limit may have been lifted too late. Reports tell of missing verdicts."""
        names = self._topics.state, self._topics.labels
        with closing(self._clients.consumer()) as reader:
            firsts = reader.first_offsets(self._partitions(names))
        for name in sorted({name for (name, _), first in firsts.items() if first}):
            log.warning("Kafka has deleted the oldest records of %s: only an earlier backup has them", name)

    def record(self, slots: int) -> bytes:
        return encode({"slots": slots, "topics": self._ids})

    def begin_restore(self) -> None:
        """From now until the layout is stored, nothing else uses these topics."""
        self._store(RESTORING, encode({}))

    def _find_lost(self) -> list[str]:
        self._counts = self._admin.partition_counts()
        names = {role: getattr(self._topics, role) for role in LASTING}
        found = self._admin.topic_ids([name for name in names.values() if name in self._counts])
        self._ids = ids = {role: found[name] for role, name in names.items() if name in found}
        self._read()
        if not self.slots and not self._has_run():
            return []
        # Release 0.1.0 stored no ids, and some brokers give none.
        changed = [
            name
            for role, name in names.items()
            if role not in ids or (ids[role] and self._known.get(role) not in (None, ids[role]))
        ]
        return changed if self.slots else [self._topics.state, *changed]

    def _has_run(self) -> bool:
        """Labels may be sent before the first start, so they count only once the group has read them."""
        topics = self._topics
        names = topics.state, topics.verdicts, topics.status, topics.labels
        partitions = self._partitions(names)
        used = [place for place, end in self._admin.log_ends(partitions).items() if end] if partitions else []
        if not used or any(name != topics.labels for name, _ in used):
            return bool(used)
        return any(
            at for at, _ in self._admin.group_offsets(group_name(self._clients.settings), used).values()
        )

    def _partitions(self, names: Iterable[str]) -> list[PartitionKey]:
        return [(name, number) for name in names for number in range(self._counts.get(name, 0))]

    def _read(self) -> None:
        """An id never comes back, so a layout that fits is the latest, and the rest need not be read."""
        first, restoring = (self._topics.state, 0), False
        if self._topics.state not in self._counts:
            return
        with closing(self._clients.consumer(max_partition_fetch_bytes=100_000)) as reader:
            reader.assign([first])
            for records in reader.read_until(self._admin.log_ends([first])):
                for record in records:
                    restoring |= record.key == state_key(SLOT, RESTORING)
                    if record.key == state_key(SLOT, LAYOUT):
                        layout = decode(LAYOUT, record.value or b"")
                        self.slots, self._known = int(layout["slots"]), layout.get("topics", {})
                        if self._known == self._ids:
                            return
        if restoring and not self.slots:
            raise StateError(
                f"a restore into {self._topics.state} has not finished, so the plant is incomplete. If it "
                "has failed, run `stream-al state restore` again, which says what to delete first"
            )

    def _store(self, name: str, record: bytes) -> None:
        with closing(self._clients.producer()) as producer:
            producer.send([(self._topics.state, state_key(SLOT, name), record)], partition=0)


def check_history(clients: Clients, admin: Admin) -> None:
    """For commands that do not need the state, and may have no right to read it. Its loss is only logged."""
    try:
        layout = Layout(clients, admin)
    except KafkaError as error:
        if may_pass(error):
            raise
        log.warning("cannot check that the topics are whole: %s", explain(error))
        return
    if layout.lost == [Topics.of(clients.settings).state]:
        log.warning("%s", layout.loss)
    else:
        layout.check()


def accept_loss(clients: Clients) -> list[str]:
    """Make the lost topics again, and take them for the plant's own. Returns their names."""
    admin, labels, group = clients.admin(), Topics.of(clients.settings).labels, group_name(clients.settings)
    if lost := Layout(clients, admin).lost:
        counts = create_topics(admin, clients.settings)
        # The state still has offsets of the former topic, which would skip the first new labels.
        starts = {(labels, number): 0 for number in range(counts[labels])}
        if labels in lost and not admin.set_group_offsets(group, starts):
            raise StateError(f"the service is still running in the group {group}: stop it first")
        Layout(clients, admin).establish()
    return lost
