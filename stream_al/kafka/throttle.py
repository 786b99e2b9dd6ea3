"""How much to do in one step, and which partitions should wait."""

from collections.abc import Collection

from stream_al import limits
from stream_al.kafka.envelopes import PartitionKey
from stream_al.kafka.progress import Progress
from stream_al.kafka.slot import Slot

STEP_SECONDS = 2.0
FIRST_STEP_BYTES, LARGEST_STEP_BYTES = 16_000, 8_000_000
QUICK_COMMIT_SECONDS, SLOW_COMMIT_SECONDS = 2.0, 8.0
HEAD_START_SECONDS = 30  # At most, in case the instance that reads some of the labels is slow to come.


class Throttle:
    """Applies to one partition assignment, which began at `since`."""

    def __init__(self, events: Progress, labels: Progress, since: float) -> None:
        self.step_bytes = FIRST_STEP_BYTES  # Of input. A record can hold one event or fifty thousand.
        self.labels_first = True
        self._events, self._labels, self._since = events, labels, since

    def pace(self, size: int, handling: float, committing: float) -> None:
        """Size the next step by this one's seconds, so that no slow learner or quota can time it out."""
        if handling > STEP_SECONDS:
            self.step_bytes = max(1, int(size * STEP_SECONDS / handling))
        elif committing > SLOW_COMMIT_SECONDS:
            self.step_bytes = max(self.step_bytes // 2, min(self.step_bytes, FIRST_STEP_BYTES))
        elif size >= self.step_bytes and committing < QUICK_COMMIT_SECONDS:
            self.step_bytes = min(2 * self.step_bytes, LARGEST_STEP_BYTES)

    def paused(self, slots: Collection[Slot], now: float) -> set[PartitionKey]:
        many_labels = any(len(slot.early.waiting) > limits.EARLY_LABELS // 2 for slot in slots)
        # In a backlog, read labels first: after all the events, their cases would be forgotten.
        if many_labels or self._labels.complete() >= self._since or now > self._since + HEAD_START_SECONDS:
            self.labels_first = False
        if self.labels_first:
            return set(self._events.marks)
        ahead = set(self._labels.marks) if many_labels else set()
        awaited: set[PartitionKey] = set()
        for merge in (merge for slot in slots for merge in slot.working_merges()):
            if long := merge.ahead():
                ahead |= long
                awaited |= self._events.marks.keys() - merge.with_known_time()
        return ahead - awaited
