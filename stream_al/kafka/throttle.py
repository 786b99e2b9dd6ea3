"""How much to read, and which partitions should wait."""

from collections.abc import Collection

from stream_al import limits
from stream_al.kafka.clients import MOST_POLLED
from stream_al.kafka.envelopes import PartitionKey
from stream_al.kafka.progress import Progress
from stream_al.kafka.slot import Slot

FIRST_BATCH, BATCH_SECONDS = 20, 2.0
HEAD_START_SECONDS = 30  # At most, in case the instance that reads some of the labels is slow to come.


class Throttle:
    """Applies to one partition assignment, which began at `since`."""

    def __init__(self, events: Progress, labels: Progress, since: float) -> None:
        self.batch = FIRST_BATCH
        self.labels_first = True
        self._events, self._labels, self._since = events, labels, since

    def pace(self, records: int, seconds: float) -> None:
        """Size the next batch by this one, so that a slow learner cannot time us out of the group."""
        self.batch = max(1, min(int(records * BATCH_SECONDS / seconds), 10 * self.batch, MOST_POLLED))

    def paused(self, slots: Collection[Slot], now: float) -> set[PartitionKey]:
        many_labels = any(len(slot.early.waiting) > limits.EARLY_LABELS // 2 for slot in slots)
        # In a backlog, read labels first: after all the events, their cases would be forgotten.
        if many_labels or self._labels.complete() >= self._since or now > self._since + HEAD_START_SECONDS:
            self.labels_first = False
        if self.labels_first:
            return set(self._events.marks)
        ahead = set(self._labels.marks) if many_labels else set()
        awaited: set[PartitionKey] = set()
        for merge in (merge for slot in slots for merge in slot.merges.values()):
            if long := merge.ahead():
                ahead |= long
                awaited |= self._events.marks.keys() - merge.with_known_time()
        return ahead - awaited
