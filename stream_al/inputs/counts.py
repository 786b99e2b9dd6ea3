"""What became of each record, and warnings that are given only once."""

import logging
from collections import Counter
from dataclasses import dataclass, field

from stream_al.errors import IgnoreReason

log = logging.getLogger(__name__)

MOST_WARNINGS = 200
EXPLANATIONS = {
    IgnoreReason.OTHER_TAG: "none of the tags that the sources read",
    IgnoreReason.FILTERED: "left out by a source's `where`",
    IgnoreReason.NO_VALUE: "a message or tag without a value",
    IgnoreReason.COMMAND: "a command or notice, not a state",
    IgnoreReason.DELETED: "a deleted row or its tombstone",
    IgnoreReason.UNKNOWN_ALIAS: "a Sparkplug alias that no birth has named",
    IgnoreReason.BAD_QUALITY: "bad quality or null, which only makes a state unknown",
    IgnoreReason.TOO_LATE: "older than the reports that are kept of its machine",
    IgnoreReason.CLOCK_AHEAD: "far ahead of the line's time",
    IgnoreReason.CLOCK_STUCK: "the state has changed again and again, but not its timestamp",
}


@dataclass(slots=True)
class InputCounts:
    """Each record is used, a repeat, ignored or rejected. Each item of a batch counts as a record."""

    records: int = 0
    rejected: int = 0
    unused: Counter[IgnoreReason] = field(default_factory=Counter)

    @property
    def used(self) -> int:
        return self.records - self.rejected - self.unused.total()

    @property
    def repeats(self) -> int:
        return self.unused[IgnoreReason.REPEAT]

    @property
    def ignored(self) -> dict[str, int]:
        counts = self.unused.most_common()
        return {str(reason): count for reason, count in counts if reason is not IgnoreReason.REPEAT}

    def __str__(self) -> str:
        ignored = self.unused.total() - self.repeats
        counts = {"used": self.used, "repeats": self.repeats, "ignored": ignored, "rejected": self.rejected}
        return f"{self.records:,}: " + ", ".join(f"{count:,} {name}" for name, count in counts.items())

    def ignore(self, reason: IgnoreReason) -> None:
        self.records += 1
        self.unused[reason] += 1


def explained(ignored: dict[str, int]) -> list[str]:
    return [f"{count:,} {reason}: {EXPLANATIONS[IgnoreReason(reason)]}" for reason, count in ignored.items()]


class WarnOnce:
    """A fault in a feed comes again with every record, and must not flood the log."""

    def __init__(self) -> None:
        self._subjects: set[str] = set()

    def __call__(self, subject: str, text: str) -> None:
        if subject not in self._subjects and len(self._subjects) < MOST_WARNINGS:
            self._subjects.add(subject)
            log.warning("%s: %s", subject, text)
            if len(self._subjects) == MOST_WARNINGS:
                log.warning("that was warning %d about the input: no more are given", MOST_WARNINGS)
